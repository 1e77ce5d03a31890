// Calls to the gateway. A read carries no name and peeks, so that looking leaves no trace in the log.
import { Store, pause, useEffect, useState } from "./dom.js";
import { ownerName, token } from "./preferences.js";
import { route } from "./route.js";

const WATCH_SECONDS = 25;
const REREAD_MILLISECONDS = 250;
const RETRY_MILLISECONDS = 1500;
const NOTICE_MILLISECONDS = 6000;

export const pulse = new Store(null); // The latest result of `watch_workspace`.
export const trouble = new Store(null); // Why the workspace cannot be watched just now.
export const tokenRequest = new Store(null); // Why the gateway wants a token, once it does.
export const notice = new Store(null);

let clockOffset = 0;
/** The gateway's time, which this browser's clock may not tell. */
export const now = () => Date.now() + clockOffset;

async function post(operation, body, signal) {
  const headers = { "Content-Type": "application/json", "Fleetlog-Person": "true" };
  if (token.value) headers.Authorization = `Bearer ${encodeURIComponent(token.value)}`;
  let response, reply;
  try {
    response = await fetch(`api/${operation}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
      signal,
    });
    reply = await response.json();
  } catch {
    throw Object.assign(new Error("The gateway does not answer."), { code: "unavailable" });
  }
  if (response.ok) return reply;
  if (response.status === 401) tokenRequest.set(reply.error.message);
  throw Object.assign(new Error(), reply.error);
}

export function read(operation, args = {}, signal = null) {
  const given = Object.entries({ workspace: route.value.workspace, ...args }).filter(
    ([, value]) => value !== "",
  );
  return post(operation, { ...Object.fromEntries(given), peek: true }, signal);
}

/** A token that is bound to an agent leaves no choice of name. */
export const myName = () => pulse.value?.token_agent ?? (ownerName.value || "owner");

export async function write(operation, args, success) {
  const result = await post(operation, { workspace: route.value.workspace, agent_id: myName(), ...args });
  const said = [
    result.proposed ? "Proposed: it takes effect once a ballot approves it." : success,
    ...(result.warnings ?? []),
  ];
  if (said.some(Boolean)) tell(said.filter(Boolean).join(" "));
  return result;
}

/** A write from a button, where a refusal has no form to show in. */
export const act = (...call) => write(...call).catch(tellError);

export function tell(text, isError = false) {
  const shown = { text, isError };
  notice.set(shown);
  setTimeout(() => notice.value === shown && notice.set(null), NOTICE_MILLISECONDS * (isError ? 3 : 1));
}

export const tellError = (error) => tell(error.message, true);

/** Keeps `pulse` current until `signal` aborts. */
export async function watch(workspace, signal) {
  let after = null;
  while (!signal.aborted) {
    try {
      const latest = await read("watch_workspace", { workspace, after, wait_seconds: WATCH_SECONDS }, signal);
      clockOffset = Date.parse(latest.now) - Date.now();
      after = latest.mark;
      pulse.set(latest);
      trouble.set(latest.stale ? "The gateway cannot reach the log, so this may be out of date." : null);
      await pause(REREAD_MILLISECONDS);
    } catch (error) {
      if (signal.aborted) return;
      after = null;
      trouble.set(error.message);
      await pause(RETRY_MILLISECONDS);
    }
    // A browser has six connections for a host, so a tab that nobody sees must not keep one.
    while (document.hidden && !signal.aborted) await pause(REREAD_MILLISECONDS);
  }
}

/**
 * `{data, error}` of a read. The last data stays while the next loads. A `live` read is done again whenever the
 * log moves, and through an outage; any other is done once.
 */
export function useRead(operation, args = {}, { live = true } = {}) {
  const key = JSON.stringify([operation, args]);
  const [outcome, setOutcome] = useState({});
  useEffect(() => {
    const stop = new AbortController();
    (async () => {
      while (operation && !stop.signal.aborted) {
        const [mark, started] = [pulse.value?.mark, performance.now()];
        const next = await read(operation, args, stop.signal).then(
          (data) => ({ data }),
          (error) => ({ error }),
        );
        if (stop.signal.aborted) return;
        const isPassing = next.error?.code === "unavailable";
        setOutcome((last) => (isPassing && last.key === key && last.data ? last : { ...next, key }));
        if (!live) return;
        // A slow read waits longer, so that a console never takes much of a busy gateway's time.
        await pause(isPassing ? RETRY_MILLISECONDS : 3 * (performance.now() - started));
        if (!isPassing) await moved(mark, stop.signal);
      }
    })();
    return () => stop.abort();
  }, [key, live]);
  return { ...outcome, isLoading: outcome.key !== key };
}

/** Leases and conflicts also end by the clock, so a watch that ends with nothing new counts as a move. */
function moved(mark, signal) {
  return new Promise((resolve) => {
    if (signal.aborted || pulse.value?.mark !== mark) return resolve();
    const finish = () => (unsubscribe(), signal.removeEventListener("abort", finish), resolve());
    const unsubscribe = pulse.subscribe(finish);
    signal.addEventListener("abort", finish);
  });
}

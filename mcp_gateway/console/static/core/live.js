// Following the log: one call waits for it to move, and every read on the page is then done again.
import { Store, pause, useEffect, useState } from "./dom.js";
import { read } from "./gateway.js";

const WATCH_SECONDS = 25;
const READ_SECONDS_MAX = 20;
const REREAD_MILLISECONDS = 250;
const RETRY_MILLISECONDS = 1500;
const REST_MILLISECONDS_MAX = 3000;
const OVERDUE_MILLISECONDS = 4000;

export const pulse = new Store(null); // The latest result of `watch_workspace`.
export const trouble = new Store(null); // Why the workspace cannot be watched just now.
export const reconnections = new Store(0);
export const lateReads = new Store(new Set()); // While there are any, something on the page may be old.

let clockOffset = 0;
/** The gateway's time, which this browser's clock may not tell. */
export const now = () => Date.now() + clockOffset;

/** Keeps `pulse` current until `signal` aborts. */
export async function watch(workspace, signal) {
  let after = null;
  trouble.set(null);
  while (!signal.aborted) {
    try {
      const args = { workspace, after, wait_seconds: WATCH_SECONDS };
      const latest = await read("watch_workspace", args, { signal, secondsMax: WATCH_SECONDS + 10 });
      if (signal.aborted) return;
      clockOffset = Date.parse(latest.now) - Date.now();
      after = latest.mark;
      pulse.set(latest);
      if (trouble.value && !latest.stale) reconnections.set(reconnections.value + 1);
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
 * `{data, error}` of a read with these very arguments. `earlier` is the data that other arguments last gave.
 * A `live` read is done again whenever the log moves. Any other is done once, or again after an outage.
 * A new `round` starts afresh, as other arguments would.
 */
export function useRead(operation, args = {}, { live = true, round = 0 } = {}) {
  const key = JSON.stringify([operation, args, round]);
  const [outcome, setOutcome] = useState({});
  useEffect(() => {
    if (!operation) return;
    const stop = new AbortController();
    // What is on the page stays through an outage, which the sidebar tells of.
    const show = (next) =>
      setOutcome((last) =>
        next.error?.isPassing && last.key === key && last.data ? last : { ...next, key },
      );
    (live ? keepReading : readOnce)(operation, args, show, stop.signal);
    return () => stop.abort();
  }, [key, live]);
  return outcome.key === key ? outcome : { earlier: outcome.data };
}

/** Several reads as one, whose data is the list of theirs. */
export const together = (...reads) => ({
  error: reads.find(({ error }) => error)?.error,
  data: reads.every(({ data }) => data) ? reads.map(({ data }) => data) : undefined,
});

async function keepReading(operation, args, show, signal) {
  signal.addEventListener("abort", () => setLate(signal, false));
  while (!signal.aborted) {
    const [mark, started] = [pulse.value?.mark, performance.now()];
    const overdue = setTimeout(() => setLate(signal, !signal.aborted), OVERDUE_MILLISECONDS);
    const next = await outcomeOf(read(operation, args, { signal, secondsMax: READ_SECONDS_MAX }));
    clearTimeout(overdue);
    if (signal.aborted) return;
    show(next);
    setLate(signal, next.error?.isPassing);
    if (next.error?.isPassing) await pause(RETRY_MILLISECONDS);
    else {
      // A slow read rests longer, so that a console never takes much of a busy gateway's time.
      await pause(Math.min(3 * (performance.now() - started), REST_MILLISECONDS_MAX));
      // Leases and conflicts also end by the clock, so a watch that ends with nothing new counts as a move.
      if (pulse.value?.mark === mark) await nextChange(pulse, signal);
    }
  }
}

async function readOnce(operation, args, show, signal) {
  while (!signal.aborted) {
    const next = await outcomeOf(read(operation, args, { signal }));
    if (signal.aborted) return;
    show(next);
    if (!next.error?.isPassing) return;
    await nextChange(reconnections, signal);
  }
}

const outcomeOf = (reading) =>
  reading.then(
    (data) => ({ data }),
    (error) => ({ error }),
  );

function setLate(reader, isLate) {
  const readers = lateReads.value;
  if (readers.has(reader) === Boolean(isLate)) return;
  readers[isLate ? "add" : "delete"](reader);
  lateReads.set(readers);
}

function nextChange(store, signal) {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const finish = () => (unsubscribe(), signal.removeEventListener("abort", finish), resolve());
    const unsubscribe = store.subscribe(finish);
    signal.addEventListener("abort", finish);
  });
}

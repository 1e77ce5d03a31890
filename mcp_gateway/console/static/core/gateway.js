// One call to the gateway. A read carries no name and peeks, so that looking leaves no trace in the log.
import { route } from "./route.js";
import { needsToken, signOut, token } from "./session.js";

const PLAIN_WORKSPACE = /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u;

/** `isPassing`: the same call may work a little later. The rest of `details` is as the gateway gave it. */
class Failure extends Error {
  constructor(details) {
    super(details.message);
    Object.assign(this, details);
    this.isPassing = ["unavailable", "outcome_unknown"].includes(details.code);
  }
}

export async function post(operation, body, { signal, secondsMax, bearer = token.value } = {}) {
  const headers = { "Content-Type": "application/json", "Fleetlog-Person": "true" };
  if (bearer) headers.Authorization = `Bearer ${encodeURIComponent(bearer)}`;
  // A load balancer does not read the body. Every gateway holds `global`.
  if (PLAIN_WORKSPACE.test(body.workspace ?? "") && body.workspace.toLowerCase() !== "global") {
    headers["Fleetlog-Workspace"] = encodeURIComponent(body.workspace);
  }
  const ends = [signal, secondsMax && AbortSignal.timeout(secondsMax * 1000)].filter(Boolean);
  let response, reply;
  try {
    const request = { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.any(ends) };
    response = await fetch(`api/${operation}`, request);
    reply = parseExactly(await response.text());
  } catch {
    reply = null;
  }
  if (reply && response.ok) return reply;
  if (response?.status === 401 && bearer === token.value) {
    if (bearer) signOut({ isRevoked: true });
    else needsToken.set(true);
  }
  const silence = { code: "unavailable", message: "The gateway does not answer.", isUnanswered: true };
  throw new Failure({ operation, ...(reply?.error?.code ? reply.error : silence) });
}

/** An empty argument is left out. */
export function read(operation, args = {}, options = {}) {
  const given = Object.entries({ workspace: route.value.workspace, ...args }).filter(
    ([, value]) => value !== "",
  );
  return post(operation, { ...Object.fromEntries(given), peek: true }, options);
}

/** An integer that JavaScript would round stays as its digits, in a form that `JSON.stringify` writes back. */
function parseExactly(text) {
  if (!JSON.rawJSON || !/[:,[]-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source }) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value,
  );
}

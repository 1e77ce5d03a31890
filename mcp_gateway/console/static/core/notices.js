// The one notice at the foot of the page, and the gateway's messages put for people.
import { Store } from "./dom.js";
import { moment } from "./format.js";
import { reconnections } from "./live.js";
import { needsToken } from "./session.js";

const MILLISECONDS = { amber: 12_000, red: 18_000 };
const PLAIN_MILLISECONDS = 6000;
const SENTENCE_BREAK = /(?<=[.?]) (?=[A-Z`[]|\w+[=(])/;
// A sentence that names a tool or an argument is advice for an agent. A command is for people too.
const FOR_AGENTS = /`(?!fleetlog )[^`]+`|\w=\w|\b(?:request_id|wait_seconds)\b/;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

export const notice = new Store(null);

export function tell(text, tone = null, { isPassing = false } = {}) {
  const shown = { text, tone, isPassing };
  notice.set(shown);
  setTimeout(() => notice.value === shown && notice.set(null), MILLISECONDS[tone] ?? PLAIN_MILLISECONDS);
}

export const tellFailure = (failure) => tell(explain(failure), "red", failure);

reconnections.subscribe(() => notice.value?.isPassing && notice.set(null));
needsToken.subscribe(() => notice.set(null));

/** What happened, without the advice that only an agent could follow. */
export function forPeople(message) {
  const [first, ...rest] = message.split(SENTENCE_BREAK);
  return [first, ...rest.filter((sentence) => !FOR_AGENTS.test(sentence))].join(" ").replace(TIME, moment);
}

export function explain(failure) {
  const { code, operation, message } = failure;
  if (failure.mayBeWritten)
    return "The gateway did not answer, so this may not be saved. Sending it again will not do it twice.";
  if (code === "conflict" && failure.version)
    return "It has changed since you read it, so nothing was saved. Look at the change, and then try again.";
  if (code === "conflict" && operation === "update_task")
    return "The task has changed since you saw it, so nothing was saved. Look again, and then try again.";
  if (code === "held" && operation === "release_topic")
    return `${failure.holder} holds ${failure.topic_name} by now, so nothing was released.`;
  if (code === "blocked") return "The tasks that this one depends on must be completed first.";
  return operation === "query_sql" ? message : forPeople(message);
}

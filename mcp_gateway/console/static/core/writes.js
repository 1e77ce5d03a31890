// Changing things. A write is done at most once, and its notice is worded from its result.
import { post } from "./gateway.js";
import { forPeople, tell, tellFailure } from "./notices.js";
import { myName } from "./rights.js";
import { route } from "./route.js";
import { ofThisTab } from "./storage.js";

const WRITE_SECONDS_MAX = 30;

// The arguments that say whom or what a call is about.
const TARGETS = ["workspace", "agent_id", "reply_to", "id", "memory_id", "task_id", "topic_name"];

// By operation and target: the last call that may or may not have landed. The same call again takes its id.
const unsettled = ofThisTab("unsettled");

/** `say(result)` gives the notice. A change that was only proposed has a notice of its own. */
export async function write(operation, args, say = () => "") {
  const { workspace } = route.value;
  const body = { workspace, agent_id: myName(), ...args };
  // Any event moves `seen_n` on, the first try's own too. So a repeat is sent as that try was.
  const meant = JSON.stringify({ ...body, seen_n: undefined });
  const slot = JSON.stringify([operation, ...TARGETS.map((name) => body[name])]);
  const earlier = calls()[slot];
  // A setting is safe to set twice, and its old result may no longer be true.
  const isRepeat = earlier?.meant === meant && operation !== "change_settings";
  const sent = isRepeat ? earlier.sent : { ...body, request_id: newId() };
  keep(slot, { meant, sent });
  let result;
  try {
    result = await post(operation, sent, { secondsMax: WRITE_SECONDS_MAX });
  } catch (failure) {
    if (!failure.isPassing) keep(slot, undefined);
    throw Object.assign(failure, {
      mayBeWritten: failure.isUnanswered || failure.code === "outcome_unknown",
    });
  }
  keep(slot, undefined);
  announce(result, say, workspace);
  return result;
}

/** A write from a button, where a refusal has no form to show in. */
export const act = (...call) => write(...call).catch(tellFailure);

function announce(result, say, workspace) {
  // The owner may have gone to another workspace meanwhile.
  const where = workspace === route.value.workspace ? "" : `In ${workspace}: `;
  if (result.proposed) return tell(`${where}Proposed. It takes effect once it is approved: see Now.`);
  const warnings = (result.warnings ?? []).map(forPeople);
  const text = [say(result), ...warnings].filter(Boolean).join(" ");
  if (text) tell(where + text, warnings.length ? "amber" : null);
}

const calls = () => JSON.parse(unsettled.value || "{}");
const keep = (slot, call) => unsettled.set(JSON.stringify({ ...calls(), [slot]: call }));

// `crypto.randomUUID` is missing where the gateway is reached over plain HTTP.
const newId = () => `console-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;

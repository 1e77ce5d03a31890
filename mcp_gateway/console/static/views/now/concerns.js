// What needs a person, as `fleetlog status` lists it, each with what deals with it.
import { html, useRef, useState } from "../../core/dom.js";
import { capital, count, number, words } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { tell, tellFailure } from "../../core/notices.js";
import { isAdmin, mayWrite } from "../../core/rights.js";
import { hrefTo, recordHref, route } from "../../core/route.js";
import { act } from "../../core/writes.js";
import { Button } from "../../parts/forms.js";
import { withMarks } from "../../parts/markdown.js";
import { MessageForm } from "../../parts/message.js";
import { Ago, Badge, Card } from "../../parts/widgets.js";
import { retry } from "../work/task-forms.js";
import { Ballot } from "./ballots.js";

const SHOWN_AT_FIRST = 6;
const KINDS = {
  approval: ["Approval", "proposed"],
  question: ["Question", "decision"],
  failed_run: ["Failed run", "failed"],
  stuck_run: ["Stuck run", "stuck"],
  failed_task: ["Failed task", "failed"],
  blocked_task: ["Blocked task", "blocked"],
  idle_holder: ["Idle holder", "silent"],
  untaken_work: ["Untaken work", "todo"],
  rule_change: ["Rule changed", "profile"],
};

export const totalOf = (status) => Object.values(status.counts).reduce((sum, total) => sum + total, 0);

export const isAbout = (concern, ballot) =>
  concern.workspace === ballot.workspace && concern.ballot_n === ballot.n;

const keyOf = ({ workspace, key }) => `${workspace} ${key}`;

/** The first `most`, below those already shown. So a new one never moves or hides a row that is in use. */
function useSteadyRows(concerns, most) {
  const keys = useRef([]);
  const byKey = new Map(concerns.map((concern) => [keyOf(concern), concern]));
  const wanted = new Set([...keys.current, ...concerns.slice(0, most).map(keyOf)]);
  keys.current = [...wanted].filter((key) => byKey.has(key));
  return keys.current.map((key) => byKey.get(key));
}

export function Concerns({ status, ballots }) {
  const [showsAll, setShowsAll] = useState(false);
  const total = totalOf(status);
  const shown = useSteadyRows(status.items, showsAll ? Infinity : SHOWN_AT_FIRST);
  function row(concern) {
    const [key, ballot] = [keyOf(concern), ballots.find((one) => isAbout(concern, one))];
    return ballot
      ? html`<${Ballot} key=${key} ballot=${ballot}><${Standing} concern=${concern} /><//>`
      : html`<${Concern} key=${key} concern=${concern} />`;
  }
  // These come many at a time, as when a repository's rules are imported, and ask for no answer.
  const changes = shown.filter(
    ({ kind, workspace }) => kind === "rule_change" && workspace === route.value.workspace,
  );
  const dismissal =
    changes.length > 1 &&
    isAdmin() &&
    html`<${Button} onClick=${() => dismiss(changes)}>Dismiss the ${changes.length} rule changes below<//>`;
  return html`
    <${Card} title="Waiting for you" total=${total} aside=${dismissal}>
      ${total === 0 && html`<p class="muted padded">Nothing needs you just now.</p>`}
      <ul class="rows">${shown.map(row)}</ul>
      ${
        total > shown.length &&
        html`
        <div class="pager padded">
          <span>${number(shown.length)} of ${number(total)}</span>
          ${!showsAll && html`<button onClick=${() => setShowsAll(true)}>Show more</button>`}
        </div>
      `
      }
    <//>
  `;
}

/** Why a ballot is here. The ballot's own row names the memory. */
const Standing = ({ concern }) => html`
  <div class="concern">
    <p><${Badge} of="proposed">Approval<//> ${concern.summary.replace(/the (\w+) \[.*?\]/, "this $1")}</p>
    <div class="actions">
      <span class="muted"><${Ago} at=${concern.since} /></span>
      <${Dismiss} concern=${concern} />
    </div>
  </div>
`;

function Concern({ concern }) {
  const { kind, workspace, subject, agent, text, task_ids = [] } = concern;
  const [label, tone] = KINDS[kind] ?? [capital(kind), ""];
  const statusSeen = concern.key.startsWith("cancelled") ? "cancelled" : "failed";
  const retryAll = () => retry(task_ids, workspace, statusSeen).catch(tellFailure);
  return html`
    <li class="concern">
      <p>
        <${Badge} of=${tone}>${label}<//>
        ${workspace !== route.value.workspace && html`<${Badge} of=${workspace} />`}
        ${summaryOf(concern)}
      </p>
      <div class="actions">
        <span class="muted"><${Ago} at=${concern.since} /></span>
        ${
          kind.endsWith("_run") &&
          html`<a class="button" href=${hrefTo("work", { workflow: subject }, workspace)}>See the run</a>`
        }
        ${
          kind === "idle_holder" &&
          html`<a class="button" href=${hrefTo("agents", { name: agent }, workspace)}>See the agent</a>`
        }
        ${
          kind.startsWith("failed_") &&
          mayWrite(workspace) &&
          html`<${Button} class="primary" onClick=${retryAll}>Retry<//>`
        }
        <${Dismiss} concern=${concern} />
      </div>
      ${text && html`<blockquote class="user-text">${withMarks(text)}</blockquote>`}
      ${
        kind === "question" &&
        subject &&
        mayWrite(workspace) &&
        html`
          <${MessageForm}
            to=${agent}
            label=${`Answer to ${agent}`}
            replyTo=${subject}
            workspace=${workspace}
          />
        `
      }
    </li>
  `;
}

/** The summary, with a title in the place of each id. */
function summaryOf({ kind, workspace, summary, subject, task_ids = [] }) {
  const named = (id, isTask) =>
    html`<${Titled} key=${id} id=${id} workspace=${workspace} isTask=${isTask} />`;
  const isOfTasks = kind.endsWith("_task");
  // The link gives the title, so it need not follow as well.
  const brief = isOfTasks ? summary.replace(/^(\S+ (?:failed|is blocked)): .*/s, "$1.") : summary;
  const isMemory = (id) => id === subject && (kind === "rule_change" || kind === "approval");
  return brief.split(/\[([^\]]+)\]/).map((part, index) => {
    if (index % 2 === 0) return withMarks(part);
    if (isMemory(part)) return named(part, false);
    return isOfTasks || task_ids.includes(part) ? named(part, true) : `[${part}]`;
  });
}

function Titled({ id, workspace, isTask }) {
  const [operation, args] = isTask ? ["inspect_task", { task_id: id }] : ["inspect_record", { id }];
  const { task, memory } = useRead(operation, { ...args, workspace }, { live: false }).data ?? {};
  const href = isTask ? hrefTo("now", { task: id }, workspace) : recordHref(id);
  return html`<a href=${href} data-row>${(task ?? memory)?.title ?? id}</a>`;
}

const Dismiss = ({ concern }) =>
  concern.dismissible !== false &&
  isAdmin(concern.workspace) &&
  html`<${Button} onClick=${() => dismiss([concern])}>Dismiss<//>`;

/** They are of one kind, in one workspace. */
async function dismiss(concerns) {
  const [{ kind, workspace }] = concerns;
  const result = await act("dismiss", { workspace, keys: concerns.map(({ key }) => key) });
  if (!result) return;
  const { length } = result.dismissed;
  tell(
    length
      ? `Dismissed ${length > 1 ? count(length, words(kind)) : `the ${words(kind)}`}.`
      : "That had gone already.",
  );
}

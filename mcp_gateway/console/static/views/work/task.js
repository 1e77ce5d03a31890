// One task in the side panel, with its history.
import { html } from "../../core/dom.js";
import { moment, quoted, words } from "../../core/format.js";
import { now, useRead } from "../../core/live.js";
import { tellFailure } from "../../core/notices.js";
import { mayWrite } from "../../core/rights.js";
import { hrefTo, taskHref } from "../../core/route.js";
import { Button, IfWriter } from "../../parts/forms.js";
import { Markdown } from "../../parts/markdown.js";
import { Loaded } from "../../parts/outcomes.js";
import { Panel } from "../../parts/panel.js";
import { Agent, AgentLink, Ago, Badge, FactList, TimeLeft } from "../../parts/widgets.js";
import { UpdateForm, retry } from "./task-forms.js";

export const TaskPanel = ({ id }) => html`<${Panel} label=${id} subject=${id}><${Task} id=${id} /><//>`;

/** Who does or did the work. A task that is reassigned under a lease stays its holder's. */
export const credited = ({ status, assignee, holder, lease_expires_at }) =>
  ((lease_expires_at || status === "completed" || status === "failed") && holder) || assignee;

export const isHeldBack = ({ status, not_before }) => status === "pending" && Date.parse(not_before) > now();

function Task({ id }) {
  const tryAgain = () => retry([id]).catch(tellFailure);
  return html`
    <${Loaded} read=${useRead("inspect_task", { task_id: id })}>
      ${(inspected) => {
        const { task, steps, more, titles } = inspected;
        return html`
          <div class="stack">
            <div class="chips">
              <${Badge} of=${task.status} />
              ${task.ready && html`<${Badge} of="ready" />`}
              ${task.tags.map((tag) => html`<span class="tag">${tag}</span>`)}
            </div>
            <h2>${task.title}</h2>
            ${task.description && html`<${Markdown} text=${task.description} />`}
            <${FactList} facts=${factsOf(inspected)} />
            ${
              task.status === "failed" &&
              mayWrite() &&
              html`<div class="actions"><${Button} onClick=${tryAgain}>Retry<//></div>`
            }
          </div>
          <${IfWriter}><section><${UpdateForm} inspected=${inspected} /></section><//>
          <section class="stack" aria-label="History">
            <h3>History</h3>
            <ol class="versions">
              ${steps.map((step) => html`<${Step} key=${step.entry.n} titles=${titles} ...${step} />`)}
            </ol>
            ${more && html`<a href=${hrefTo("audit", { id })}>Earlier events</a>`}
          </section>
        `;
      }}
    <//>
  `;
}

const taskLink = (id, titles) =>
  html`<a href=${taskHref(id)}>${Object.hasOwn(titles, id) ? titles[id] : id}</a>`;
const withCommas = (items) => items.flatMap((item, index) => (index ? [", ", item] : [item]));

function factsOf({ task, assigned_to, run, titles }) {
  const links = (ids = []) =>
    ids.length > 0 && html`<span>${withCommas(ids.map((id) => taskLink(id, titles)))}</span>`;
  const worker = credited(task);
  const workflowHref = hrefTo("work", { workflow: task.workflow, run, task: task.id });
  return [
    ["Priority", `P${task.priority}`],
    ["Assigned to", assigned_to && html`<${Agent} name=${assigned_to} />`],
    [
      task.lease_expires_at ? "Held by" : "Worked by",
      worker === task.holder && html`<${AgentLink} name=${worker} />`,
    ],
    ["Lease", task.lease_expires_at && html`<${TimeLeft} until=${task.lease_expires_at} />`],
    ["Not before", isHeldBack(task) && moment(task.not_before)],
    ["Branch", task.branch && html`<code>${task.branch}</code>`],
    ["Workflow", task.workflow && html`<a href=${workflowHref}>${task.workflow}, run ${run}</a>`],
    ["Part of", task.parent && links([task.parent])],
    ["Depends on", links(task.deps)],
    ["Waits for", links(task.waiting_on)],
  ];
}

const Step = ({ entry, values, titles }) => html`
  <li class="stack tight">
    <div class="chips">
      <${Agent} name=${entry.author ?? entry.by} />
      <span class="muted"><${Ago} at=${entry.occurred_at ?? entry.at} /></span>
    </div>
    <p class="deed">${deed(entry, values, titles)}</p>
    ${entry.comment && html`<${Markdown} text=${entry.comment} />`}
  </li>
`;

function deed({ change, fields = [], status, comment }, values, titles) {
  const [move, cause] = change.split(" by ");
  if (cause) return [`${move} by `, taskLink(cause, titles)];
  if (change !== "updated") return fields.includes("status") ? `${change}, and so ${words(status)}` : change;
  if (fields.length === 0) return comment ? "commented" : "went on with it";
  return withCommas(fields.map((field) => setting(field, values[field], titles)));
}

function setting(field, value, titles) {
  const name = { deps: "dependencies", not_before: "earliest start" }[field] ?? words(field);
  if (value === undefined) return `changed the ${name}`;
  if (field === "assignee") return value ? `assigned it to ${value}` : "unassigned it";
  if (value === null || value.length === 0) return `cleared the ${name}`;
  const link = (id) => taskLink(id, titles);
  const show = {
    status: words,
    priority: (level) => `P${level}`,
    title: quoted,
    not_before: moment,
    deps: link,
    parent: link,
  };
  return [`set the ${name} to `, withCommas([value].flat().map((item) => (show[field] ?? String)(item)))];
}

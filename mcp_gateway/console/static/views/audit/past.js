// The lists of one past moment. A row opens in place, since the side panel shows a record as it is today.
import { html, useState } from "../../core/dom.js";
import { number } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { recordHref, taskHref } from "../../core/route.js";
import { withMarks } from "../../parts/markdown.js";
import { Loaded } from "../../parts/outcomes.js";
import { Agent, Badge, Card, Empty } from "../../parts/widgets.js";
import { credited } from "../work/task.js";

const ROWS_AT_FIRST = 25;
const ROWS_MORE = 200;

export function Past({ when }) {
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const state = useRead("get_state_at", { ...when, limit }, { live: false });
  const showMore = () => setLimit(limit + ROWS_MORE);
  const list = (title, total, items, Row) => html`
    <${Card} title=${title} total=${total}>
      ${items.length === 0 && html`<${Empty}>None.<//>`}
      <ul class="rows">
        ${items.map((item) => html`<li><${Row} ...${item} /></li>`)}
      </ul>
      ${
        total > items.length &&
        html`
        <div class="pager padded">
          <span>${number(items.length)} of ${number(total)}</span>
          ${items.length === limit && html`<button onClick=${showMore}>Show more</button>`}
        </div>
      `
      }
    <//>
  `;
  return html`
    <${Loaded} read=${state} keep>
      ${({ rules, memories, claims, tasks, ballots, counts }) => html`
        <div class="columns">
          <div class="stack">
            ${list("Rules in force", counts.rules, rules, PastMemory)}
            ${list("Memories", counts.memories, memories, PastMemory)}
          </div>
          <div class="stack">
            ${list("Claims", counts.claims, claims, PastClaim)}
            ${list("Open ballots", counts.ballots, ballots, PastBallot)}
            ${list("Tasks", counts.tasks, tasks, PastTask)}
          </div>
        </div>
      `}
    <//>
  `;
}

const Then = ({ title, text, today, children }) => html`
  <details class="then">
    <summary data-row><span class="title">${withMarks(title)}</span> ${children}</summary>
    <div class="stack tight">
      ${text && html`<div class="difference">${text}</div>`}
      <a href=${today}>Open it as it is today</a>
    </div>
  </details>
`;

const PastMemory = ({ id, type, title, content, status, version, updated_by }) => html`
  <${Then} title=${title} text=${content} today=${recordHref(id)}>
    ${status !== "current" && html`<${Badge} of=${status} />`}
    <span class="muted">${type} · v${version} by <bdi>${updated_by}</bdi></span>
  <//>
`;

const PastTask = (task) => html`
  <${Then} title=${task.title} text=${task.description} today=${taskHref(task.id)}>
    <${Badge} of=${task.status} />
    <bdi class="muted">${credited(task)}</bdi>
  <//>
`;

const PastClaim = ({ topic_name, holder }) => html`
  <div class="line wrap">
    <span class="grow"><code>${topic_name}</code></span>
    <${Agent} name=${holder} />
  </div>
`;

const PastBallot = ({ title, approve, reject }) => html`
  <div class="line wrap">
    <span class="grow">${title}</span>
    <span class="muted">${approve} for, ${reject} against</span>
  </div>
`;

// Tasks by status, under the workflows.
import { html } from "../../core/dom.js";
import { capital, day, number } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { NO_PANEL, hrefWith, route, taskHref } from "../../core/route.js";
import { IfWriter } from "../../parts/forms.js";
import { Icon } from "../../parts/icons.js";
import { TextFilter } from "../../parts/navigation.js";
import { Loaded } from "../../parts/outcomes.js";
import { Agent, Badge, Heading, Kind, TimeLeft } from "../../parts/widgets.js";
import { credited, isHeldBack } from "./task.js";
import { Workflows } from "./workflow.js";

const ALWAYS_SHOWN = ["pending", "in_progress", "blocked", "completed"];

export function Work() {
  const { assignee, limit = 15 } = route.value.params;
  const board = useRead("get_task_board", { assignee, limit });
  return html`
    <${Heading} title="Work" about="The shared queue, and the workflows that run on it.">
      <${IfWriter}>
        <a class="button primary" href=${hrefWith({ ...NO_PANEL, compose: "task" })}>
          <${Icon} name="plus" />
          New task
        </a>
      <//>
    <//>
    <${Workflows} />
    <div class="filters">
      <h2 class="grow">Tasks</h2>
      <${TextFilter} name="assignee" label="Assignee" />
    </div>
    <${Loaded} read=${board} keep>
      ${({ columns }) => html`
        <div class="task-board">
          ${columns
            .filter(({ status, total }) => total || ALWAYS_SHOWN.includes(status))
            .map((column) => html`<${Column} key=${column.status} ...${column} />`)}
        </div>
      `}
    <//>
  `;
}

const Column = ({ status, total, tasks }) => html`
  <section aria-label=${capital(status)}>
    <h3>
      <${Kind} of=${status}>${capital(status)}<//>
      <span class="total">${number(total)}</span>
    </h3>
    <ul>
      ${tasks.map((task) => html`<${TaskCard} key=${task.id} task=${task} />`)}
    </ul>
    ${
      total > tasks.length &&
      html`<a href=${hrefWith({ limit: tasks.length + 50 })}>${number(total - tasks.length)} more</a>`
    }
  </section>
`;

const TaskCard = ({ task }) => html`
  <li class="card pressable ${task.id === route.value.params.task ? "chosen" : ""}">
    <a class="title cover" href=${taskHref(task.id)} data-row>${task.title}</a>
    <div class="chips muted">
      <span class="priority ${task.priority < 2 ? "red" : "grey"}">P${task.priority}</span>
      ${credited(task) && html`<${Agent} name=${credited(task)} />`}
      ${task.lease_expires_at && html`<${TimeLeft} until=${task.lease_expires_at} />`}
      ${task.ready && html`<${Badge} of="ready" />`}
      ${isHeldBack(task) && html`<span>not before ${day(task.not_before)}</span>`}
      ${task.waiting_on && html`<span>waits on ${task.waiting_on.length}</span>`}
    </div>
  </li>
`;

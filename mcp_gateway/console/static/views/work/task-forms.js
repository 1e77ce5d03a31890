// Changing a task, trying a failed one again, and adding one.
import { html } from "../../core/dom.js";
import { useDraft } from "../../core/drafts.js";
import { commaList, localInput, moment, quoted, words } from "../../core/format.js";
import { read } from "../../core/gateway.js";
import { forPeople, tell } from "../../core/notices.js";
import { myName } from "../../core/rights.js";
import { go, route, taskHref } from "../../core/route.js";
import { write } from "../../core/writes.js";
import { Field, Form, FormActions, NOT_SENT, options } from "../../parts/forms.js";
import { Panel, closePanel } from "../../parts/panel.js";

const TASK_STATUSES = ["pending", "in_progress", "blocked", "completed", "failed", "cancelled"];
const PRIORITIES = ["P0", "P1", "P2", "P3", "P4"];

const asTime = (typed) => typed && new Date(typed).toISOString();

/** `inspected` is the task as the owner saw it. A later change of status or agent refuses this. */
function change({ task, workspace, assigned_to, seen_n }, edits) {
  const args = { task_id: task.id, workspace, ...edits };
  if (edits.status || "assignee" in edits) args.seen_n = seen_n;
  if (edits.status && task.holder && task.holder !== myName()) {
    args.takeover = true;
    args.assignee ??= assigned_to; // Or taking over might make the owner its assignee.
  }
  return write("update_task", args, ({ task: after }) => outcome(task, after, edits));
}

function outcome(before, after, edits) {
  if (after.updated_at === before.updated_at) return `Nothing changed in ${quoted(after.title)}.`;
  const states = [
    edits.status && words(after.status),
    edits.priority && `P${after.priority}`,
    "assignee" in edits && (edits.assignee ? `assigned to ${edits.assignee}` : "unassigned"),
    edits.not_before && (after.not_before ? `held until ${moment(after.not_before)}` : "free to start"),
  ].filter(Boolean);
  return states.length
    ? `${quoted(after.title)} is now ${states.join(", ")}.`
    : `Your comment is on ${quoted(after.title)}.`;
}

/** Sets tasks pending again. One that no longer has the status that the owner saw is left alone. */
export async function retry(ids, workspace = route.value.workspace, statusSeen = "failed") {
  const said = [];
  for (const task_id of ids) {
    const inspected = await read("inspect_task", { task_id, workspace });
    const { status, title } = inspected.task;
    if (status !== statusSeen) said.push(`${quoted(title)} is ${words(status)} by now, and was left so.`);
    else {
      const { task, warnings = [] } = await change(inspected, { status: "pending" });
      said.push(`${quoted(title)} is now ${words(task.status)}.`, ...warnings.map(forPeople));
    }
  }
  tell(said.join(" "));
}

export function UpdateForm({ inspected }) {
  const { task } = inspected;
  const draft = useDraft(`task ${task.id}`, {
    status: task.status,
    priority: `P${task.priority}`,
    assignee: inspected.assigned_to ?? "",
    not_before: task.not_before ? localInput(task.not_before) : "",
    comment: "",
  });
  function save(_, typed) {
    const edits = { ...typed };
    if ("assignee" in edits) edits.assignee = edits.assignee.trim();
    if ("not_before" in edits) edits.not_before = asTime(edits.not_before) || "now";
    if (!edits.comment?.trim()) delete edits.comment;
    if (Object.keys(edits).length === 0) return tell(`Nothing changed in ${quoted(task.title)}.`);
    const interrupts = edits.status && task.lease_expires_at && task.holder !== myName();
    if (interrupts && !confirm(`${task.holder} is working on this. Take it over?`)) return NOT_SENT;
    return change(inspected, edits);
  }
  return html`
    <${Form} class="stack" draft=${draft} onSubmit=${save}>
      <div class="pair">
        <${Field} label="Status" as="select" ...${draft.bind("status")}>${options(TASK_STATUSES)}<//>
        <${Field} label="Priority" as="select" ...${draft.bind("priority")}>${options(PRIORITIES)}<//>
      </div>
      <${WhoAndWhen} draft=${draft} />
      <${Field} label="Comment" as="textarea" rows="2" ...${draft.bind("comment")} />
      <div class="actions">
        <button class="primary">Update</button>
        ${draft.isBegun && html`<button type="button" onClick=${draft.discard}>Cancel</button>`}
      </div>
    <//>
  `;
}

const WhoAndWhen = ({ draft }) => html`
  <div class="pair wide">
    <${Field} label="Assign to" placeholder="Whoever is free" ...${draft.bind("assignee")} />
    <${Field} label="Not before" type="datetime-local" ...${draft.bind("not_before")} />
  </div>
`;

export function NewTaskPanel() {
  const blank = { title: "", description: "", priority: "P2", assignee: "", not_before: "", tags: "" };
  const draft = useDraft("new task", blank);
  async function save({ assignee, tags, not_before, ...fields }) {
    const given = {
      assignee: assignee.trim() || null,
      tags: commaList(tags),
      not_before: asTime(not_before) || null,
    };
    const { id } = await write(
      "create_task",
      { ...fields, ...given },
      ({ task }) => `Created ${quoted(task.title)}.`,
    );
    if (route.value.params.compose === "task") go(taskHref(id), { replace: true });
  }
  return html`
    <${Panel} label="New task">
      <${Form} class="stack" draft=${draft} onSubmit=${save}>
        <${Field} label="Title" required data-first ...${draft.bind("title")} />
        <${Field} label="Description, in Markdown" as="textarea" rows="6" ...${draft.bind("description")} />
        <div class="pair">
          <${Field} label="Priority" as="select" ...${draft.bind("priority")}>${options(PRIORITIES)}<//>
          <${Field} label="Tags, with commas" ...${draft.bind("tags")} />
        </div>
        <${WhoAndWhen} draft=${draft} />
        <${FormActions} action="Create" draft=${draft} onCancel=${closePanel} />
      <//>
    <//>
  `;
}

// Writing a memory: a new one, or an edit.
import { html, useEffect, useRef } from "../../core/dom.js";
import { useDraft } from "../../core/drafts.js";
import { commaList, quoted } from "../../core/format.js";
import { go, recordHref, route } from "../../core/route.js";
import { write } from "../../core/writes.js";
import { Changes } from "../../parts/diff.js";
import { Field, Form, FormActions, options } from "../../parts/forms.js";
import { Panel, closePanel } from "../../parts/panel.js";
import { Note } from "../../parts/widgets.js";

export const TYPES = ["rule", "feedback", "decision", "fact", "project", "reference", "profile"];
export const STATUSES = ["current", "proposed", "stale", "superseded", "rejected", "forgotten"];

function MemoryFields({ draft, action, onCancel, children }) {
  const text = useRef();
  useEffect(() => text.current.querySelector("textarea").focus(), []);
  return html`
    <div ref=${text}>
      <${Field} label="Text, in Markdown" as="textarea" rows="9" required ...${draft.bind("content")} />
    </div>
    <${Field} label="Title" placeholder="The first line, if you give none" ...${draft.bind("title")} />
    <div class="pair">
      <${Field} label="Type" as="select" ...${draft.bind("type")}>${options(TYPES)}<//>
      <${Field} label="Tags, with commas" ...${draft.bind("tags")} />
    </div>
    ${children}
    <label class="line"><input type="checkbox" ...${draft.bind("propose")} /> Put it to a vote first</label>
    <${FormActions} action=${action} draft=${draft} onCancel=${onCancel} />
  `;
}

export function NewMemoryPanel() {
  const draft = useDraft("new memory", { content: "", title: "", type: "fact", tags: "", propose: false });
  async function save({ title, tags, ...fields }) {
    const { id } = await write(
      "remember",
      { ...fields, title: title || null, tags: commaList(tags) },
      ({ created }) => (created ? "Remembered." : "The memory already held this, so nothing was added."),
    );
    if (route.value.params.compose === "memory") go(recordHref(id), { replace: true });
  }
  return html`
    <${Panel} label="New memory">
      <${Form} class="stack" draft=${draft} onSubmit=${save}>
        <${MemoryFields} draft=${draft} action="Remember" onCancel=${closePanel} />
      <//>
    <//>
  `;
}

/** The draft rests on the memory as it was at the first edit, and the last version that the owner has seen. */
export function useEditDraft(memory) {
  const { title, type, status } = memory;
  const [content, tags] = [memory.content.replace(/\r\n?/g, "\n"), memory.tags.join(", ")];
  const blank = { content, title, type, tags, status, reason: "", propose: false };
  return useDraft(`edit ${memory.id}`, blank, { opened: memory, seen: memory.version });
}

/** Sends only the fields that were changed, and only over the version that the owner has seen. */
export function EditForm({ memory, draft, onDone }) {
  const { opened, seen } = draft.basis;
  async function save(_, edits) {
    const changes = { ...edits };
    // Beside an empty title, the gateway would take emptied tags for a blank too, and keep them.
    if (!changes.title?.trim()) delete changes.title;
    if ("tags" in changes) changes.tags = commaList(changes.tags);
    const where = { id: memory.id, workspace: memory.workspace, expected_version: seen };
    await write("update_memory", { ...where, ...changes }, ({ version }) =>
      version === seen ? "" : `Saved ${quoted(changes.title ?? memory.title)} as version ${version}.`,
    );
    onDone();
  }
  return html`
    <${Form} class="stack" draft=${draft} onSubmit=${save}>
      ${
        memory.version !== opened.version &&
        html`
        <${Note}>
          <div class="stack tight">
            <p>
              <bdi>${memory.updated_by}</bdi> changed this while you were editing. Each field that you have
              edited will replace theirs, so work their change into yours.
            </p>
            <${Changes} before=${opened} after=${memory} />
            ${
              memory.version !== seen &&
              html`
              <button type="button" onClick=${() => draft.rebase({ opened, seen: memory.version })}>
                I have seen it
              </button>
            `
            }
          </div>
        <//>
      `
      }
      <${MemoryFields} draft=${draft} action="Save" onCancel=${onDone}>
        <div class="pair">
          <${Field} label="Status" as="select" ...${draft.bind("status")}>
            ${options(STATUSES.filter((status) => status !== "forgotten" || status === memory.status))}
          <//>
          <${Field} label="Why" placeholder="Kept in its history" ...${draft.bind("reason")} />
        </div>
      <//>
    <//>
  `;
}

// Writing a memory: a new one, an edit, a link.
import { tell, useRead, write } from "../core/api.js";
import { html, useEffect, useRef, useState } from "../core/dom.js";
import { commaList } from "../core/format.js";
import { go, recordHref } from "../core/route.js";
import { Difference } from "../parts/diff.js";
import { Panel, closePanel } from "../parts/panel.js";
import { Field, Form, Kind, Note, options } from "../parts/widgets.js";

export const TYPES = ["rule", "feedback", "decision", "fact", "project", "reference", "profile"];
export const STATUSES = ["current", "proposed", "stale", "superseded", "rejected", "forgotten"];
const LINK_KINDS = ["relates", "depends_on", "supersedes", "contradicts", "derived_from"];

function MemoryFields({ memory, action, onCancel, children }) {
  const text = useRef();
  useEffect(() => text.current.querySelector("textarea").focus(), []);
  return html`
    <div ref=${text}>
      <${Field}
        label="Text, in Markdown"
        as="textarea"
        name="content"
        rows="9"
        required
        defaultValue=${memory.content}
      />
    </div>
    <${Field}
      label="Title"
      name="title"
      placeholder="The first line, if you give none"
      defaultValue=${memory.title}
    />
    <div class="pair">
      <${Field} label="Type" as="select" name="type">${options(TYPES, memory.type)}<//>
      <${Field} label="Tags, with commas" name="tags" defaultValue=${memory.tags.join(", ")} />
    </div>
    ${children}
    <label class="line">
      <input type="checkbox" name="propose" />
      Put it to a vote first
    </label>
    <div class="actions">
      <button class="primary">${action}</button>
      <button type="button" onClick=${onCancel}>Cancel</button>
    </div>
  `;
}

export function NewMemoryPanel() {
  async function save({ title, tags, propose, ...fields }) {
    const memory = { ...fields, title: title || null, tags: commaList(tags), propose: Boolean(propose) };
    const { id, created } = await write("remember", memory, "Remembered.");
    if (!created) tell("The memory already held this.");
    go(recordHref(id), { replace: true });
  }
  return html`
    <${Panel} label="New memory">
      <${Form} class="stack" onSubmit=${save}>
        <${MemoryFields} memory=${{ type: "fact", tags: [] }} action="Remember" onCancel=${closePanel} />
      <//>
    <//>
  `;
}

/** Sends only the fields that were changed, and only over the version that the owner has seen. */
export function EditForm({ memory, onDone }) {
  const [opened] = useState(memory);
  const [seen, setSeen] = useState(memory);
  async function save({ reason, propose, ...fields }) {
    const before = {
      ...opened,
      tags: opened.tags.join(", "),
      content: opened.content.replace(/\r\n?/g, "\n"),
    };
    const changes = Object.fromEntries(
      Object.entries(fields).filter(([name, value]) => value !== before[name]),
    );
    // Beside an empty title, the gateway would take emptied tags for a blank too, and keep them.
    if (!changes.title?.trim()) delete changes.title;
    if ("tags" in changes) changes.tags = commaList(changes.tags);
    const where = { id: memory.id, workspace: memory.workspace, expected_version: seen.version };
    await write(
      "update_memory",
      { ...where, ...changes, reason: reason || null, propose: Boolean(propose) },
      "Saved.",
    );
    onDone();
  }
  return html`
    <${Form} class="stack" onSubmit=${save}>
      ${memory.version !== seen.version &&
      html`
        <${Note}>
          <div class="stack tight">
            <p>
              <bdi>${memory.updated_by}</bdi>
              changed this while you were editing. Work their change into yours, then go on.
            </p>
            <${Difference} before=${seen.content} after=${memory.content} />
            <button type="button" onClick=${() => setSeen(memory)}>I have seen it</button>
          </div>
        <//>
      `}
      <${MemoryFields} memory=${opened} action="Save" onCancel=${onDone}>
        <div class="pair">
          <${Field} label="Status" as="select" name="status">
            ${options(STATUSES.slice(0, -1), opened.status)}
          <//>
          <${Field} label="Why" name="reason" placeholder="Kept in its history" />
        </div>
      <//>
    <//>
  `;
}

export function LinkForm({ memory, onDone }) {
  const [query, setQuery] = useState("");
  const box = useRef();
  useEffect(() => box.current.focus(), []);
  const found = useRead(
    "browse_memories",
    { workspace: memory.workspace, query: query.trim(), limit: 6 },
    { live: false },
  );
  const targets = found.data?.memories.filter(({ id }) => id !== memory.id) ?? [];
  async function link({ to, kind }) {
    await write(
      "update_memory",
      { id: memory.id, workspace: memory.workspace, links: [{ to: to ?? query, kind }] },
      "Linked.",
    );
    onDone();
  }
  return html`
    <${Form} class="stack tight" onSubmit=${link}>
      <div class="inline-form">
        <select name="kind" aria-label="Kind of link">
          ${options(LINK_KINDS)}
        </select>
        <input
          ref=${box}
          aria-label="Memory to link to"
          placeholder="Search for a memory"
          onInput=${(event) => setQuery(event.target.value)}
        />
        <button type="button" onClick=${onDone}>Cancel</button>
      </div>
      ${targets.map(
        ({ id, type, title }) => html`
          <button class="plain suggestion" key=${id} name="to" value=${id} disabled=${found.isLoading}>
            <${Kind} of=${type} />
            <span class="clip">${title}</span>
          </button>
        `,
      )}
    <//>
  `;
}

// One record in the side panel: its text, where it came from, and what can be done with it.
import { html, useState } from "../../core/dom.js";
import { capital, cellText, day, moment, quoted, words } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { hrefTo, recordHref } from "../../core/route.js";
import { act } from "../../core/writes.js";
import { Button, IfWriter } from "../../parts/forms.js";
import { Markdown, outsideLink, withMarks } from "../../parts/markdown.js";
import { Loaded } from "../../parts/outcomes.js";
import { Panel } from "../../parts/panel.js";
import { Agent, Ago, Badge, FactList, Note } from "../../parts/widgets.js";
import { Verify } from "../decisions/brain.js";
import { EditForm, TYPES, useEditDraft } from "./editing.js";
import { LinkForm, Links } from "./links.js";
import { Versions } from "./versions.js";

export function RecordPanel({ id }) {
  return html`
    <${Panel} label=${id} subject=${id}>
      <${Loaded} read=${useRead("inspect_record", { id })}>
        ${(inspected) => html`<${Record} ...${inspected} />`}
      <//>
    <//>
  `;
}

function Record({ memory, neighbors, more, last_used_at, document: surroundings }) {
  const draft = useEditDraft(memory);
  const [mode, setMode] = useState(draft.isBegun ? "edit" : "");
  const isMemory = TYPES.includes(memory.type);
  function done() {
    setMode("");
    document.querySelector(".panel")?.focus();
  }
  if (mode === "edit") return html`<${EditForm} memory=${memory} draft=${draft} onDone=${done} />`;
  const rest = afterTitle(memory);
  const successor = neighbors.find(({ id }) => id === memory.superseded_by) ?? {
    id: memory.superseded_by,
    title: memory.superseded_by,
  };
  return html`
    <div class="stack">
      <div class="chips">
        <${Badge} of=${memory.type} />
        <${Badge} of=${memory.status} />
        ${memory.workspace === "global" && html`<${Badge} of="global" />`}
        ${memory.tags.map((tag) => html`<a class="tag" href=${hrefTo("memory", { tag })}>${tag}</a>`)}
      </div>
      <h2>${withMarks(memory.title)}</h2>
      ${memory.stale_reason && html`<${Note}>${withMarks(memory.stale_reason)}<//>`}
      ${
        memory.superseded_by &&
        html`<${Note}>Superseded by <a href=${recordHref(successor.id)}>${successor.title}</a><//>`
      }
      ${rest.trim() && html`<${Markdown} text=${rest} />`}
      <${Actions} memory=${memory} isMemory=${isMemory} hasDraft=${draft.isBegun} setMode=${setMode} />
      ${mode === "link" && html`<${LinkForm} memory=${memory} onDone=${done} />`}
    </div>
    <${Facts} memory=${memory} lastUsedAt=${isMemory && last_used_at} />
    ${memory.sources && html`<${Sources} sources=${memory.sources} />`}
    ${surroundings && html`<${Document} id=${memory.id} ...${surroundings} />`}
    ${memory.type === "decision" && memory.status !== "forgotten" && html`<${Verify} memory=${memory} />`}
    ${
      neighbors.length > 0 &&
      html`<${Links} memory=${memory} neighbors=${neighbors} more=${more} canUnlink=${isMemory} />`
    }
    ${memory.version > 1 && html`<${Versions} memory=${memory} />`}
  `;
}

function afterTitle({ title, content }) {
  const body = content.replace(/^#+ /, "");
  return body.startsWith(`${title}\n`) || body === title ? body.slice(title.length) : content;
}

function Actions({ memory: { id, workspace, title, status, version }, isMemory, hasDraft, setMode }) {
  const isForgotten = status === "forgotten";
  const asSeen = { id, workspace, expected_version: version };
  const restore = () =>
    act("update_memory", { ...asSeen, restore: true }, () => `${quoted(title)} is restored.`);
  const forget = () => act("forget", asSeen, () => `${quoted(title)} is forgotten. You can restore it.`);
  return html`
    <div class="actions">
      <${IfWriter} workspace=${workspace}>
        ${
          isMemory &&
          !isForgotten &&
          html`
          <button onClick=${() => setMode("edit")}>${hasDraft ? "Go on editing" : "Edit"}</button>
          <button onClick=${() => setMode("link")}>Link</button>
        `
        }
        <${Button} class=${isForgotten ? "primary" : "danger"} onClick=${isForgotten ? restore : forget}>
          ${isForgotten ? "Restore" : "Forget"}
        <//>
      <//>
      <span class="grow"></span>
      ${!isForgotten && html`<a href=${hrefTo("graph", { around: id, open: id })}>In the graph</a>`}
      <a href=${hrefTo("audit", { id }, workspace)}>Events</a>
    </div>
  `;
}

function Facts({ memory, lastUsedAt }) {
  const signed = (name, at) => html`
    <${Agent} name=${name} />
    <span class="muted">${moment(at)}</span>
  `;
  const facts = [
    ["Stored", signed(memory.created_by, memory.created_at)],
    ["Changed", memory.version > 1 && signed(memory.updated_by, memory.updated_at)],
    ["Dates from", memory.occurred_at && day(memory.occurred_at)],
    ["Expires", memory.expires && moment(memory.expires)],
    [
      "Last used",
      lastUsedAt === null ? "Never, by any agent" : lastUsedAt && html`<${Ago} at=${lastUsedAt} />`,
    ],
    ["Files", memory.files?.map((file) => html`<code>${file}</code>`)],
    ["Code terms", memory.code_terms?.map((term) => html`<code>${term}</code>`)],
  ];
  const metadata = Object.entries(memory.metadata ?? {}).map(([name, value]) => [
    capital(name),
    cellText(value),
  ]);
  return html`
    <section class="stack tight">
      <${FactList} facts=${facts} />
      ${
        metadata.length > 0 &&
        html`
        <details>
          <summary>Metadata</summary>
          <${FactList} facts=${metadata} />
        </details>
      `
      }
    </section>
  `;
}

const Sources = ({ sources }) => html`
  <section class="stack">
    <h3>Sources and evidence</h3>
    ${sources.map(
      ({ id, ref, kind, author, at, quote }) => html`
        <div class="stack tight">
          <div class="line wrap">
            ${id ? html`<a href=${recordHref(id)}>${ref}</a>` : html`<span>${outsideLink(ref, ref)}</span>`}
            <span class="muted">
              ${[kind && words(kind), author, at && day(at)].filter(Boolean).join(" · ")}
            </span>
          </div>
          ${quote && html`<blockquote class="user-text">${withMarks(quote)}</blockquote>`}
        </div>
      `,
    )}
  </section>
`;

/** The rest of the file or thread that a passage was cut from. */
const Document = ({ id, passages, earlier_id, later_id }) => html`
  <section class="stack" aria-label="The whole document">
    <h3>The whole document</h3>
    ${earlier_id && html`<a href=${recordHref(earlier_id)}>Earlier passages</a>`}
    ${passages.map(
      (passage) => html`
        <div class="passage stack tight" key=${passage.id} aria-current=${passage.id === id || null}>
          <a class="title" href=${recordHref(passage.id)}>
            ${passage.title.split(" › ").at(-1) || passage.id}
          </a>
          <${Markdown} text=${passage.text} />
        </div>
      `,
    )}
    ${later_id && html`<a href=${recordHref(later_id)}>Later passages</a>`}
  </section>
`;

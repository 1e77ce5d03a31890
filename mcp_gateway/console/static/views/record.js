// One record in the side panel: its text, where it came from, its links and its versions.
import { act, useRead } from "../core/api.js";
import { html, useState } from "../core/dom.js";
import { capital, cellText, day, moment, words } from "../core/format.js";
import { hrefTo, recordHref } from "../core/route.js";
import { Changes } from "../parts/diff.js";
import { Markdown, outsideLink, withCode } from "../parts/markdown.js";
import { Panel } from "../parts/panel.js";
import { Agent, Ago, Badge, Button, IconButton, IfWriter, Kind, Loaded, Note } from "../parts/widgets.js";
import { Verify } from "./brain.js";
import { EditForm, LinkForm, TYPES } from "./record-forms.js";

const INCOMING = {
  relates: "related from",
  supersedes: "superseded by",
  depends_on: "needed by",
  contradicts: "contradicted by",
  derived_from: "source of",
};

export const RecordPanel = ({ id }) => html`<${Panel} label=${id} subject=${id}><${Record} id=${id} /><//>`;

function Record({ id }) {
  const inspected = useRead("inspect_record", { id });
  const [mode, setMode] = useState("");
  function done() {
    setMode("");
    document.querySelector(".panel").focus();
  }
  return html`
    <${Loaded} read=${inspected}>
      ${({ memory, neighbors, more, last_used_at }) => {
        if (mode === "edit") return html`<${EditForm} memory=${memory} onDone=${done} />`;
        const isMemory = TYPES.includes(memory.type);
        const body = memory.content.replace(/^#+ /, "");
        const rest =
          body.startsWith(`${memory.title}\n`) || body === memory.title
            ? body.slice(memory.title.length)
            : memory.content;
        return html`
          <div class="stack">
            <div class="chips">
              <${Badge} of=${memory.type} />
              <${Badge} of=${memory.status} />
              ${memory.workspace === "global" && html`<${Badge} of="global" />`}
              ${memory.tags.map((tag) => html`<a class="tag" href=${hrefTo("memory", { tag })}>${tag}</a>`)}
            </div>
            <h2>${withCode(memory.title)}</h2>
            ${memory.stale_reason && html`<${Note}>${withCode(memory.stale_reason)}<//>`}
            ${memory.superseded_by &&
            html`
              <${Note}>
                Superseded by
                <a href=${recordHref(memory.superseded_by)}>${memory.superseded_by}</a>
              <//>
            `}
            ${rest.trim() && html`<${Markdown} text=${rest} />`}
            <${Actions} memory=${memory} isMemory=${isMemory} setMode=${setMode} />
            ${mode === "link" && html`<${LinkForm} memory=${memory} onDone=${done} />`}
          </div>
          <${Facts} memory=${memory} lastUsedAt=${isMemory && last_used_at} />
          ${memory.sources && html`<${Sources} sources=${memory.sources} />`}
          ${memory.type === "decision" &&
          memory.status !== "forgotten" &&
          html`<${Verify} memory=${memory} />`}
          ${neighbors.length > 0 &&
          html`<${Links} memory=${memory} neighbors=${neighbors} more=${more} canUnlink=${isMemory} />`}
          ${memory.version > 1 && html`<${Versions} memory=${memory} />`}
        `;
      }}
    <//>
  `;
}

function Actions({ memory: { id, workspace, status }, isMemory, setMode }) {
  const isForgotten = status === "forgotten";
  const toggle = () =>
    isForgotten
      ? act("update_memory", { id, workspace, restore: true }, "Restored.")
      : act("forget", { id, workspace }, "Forgotten. It stays in the history, and you can restore it.");
  return html`
    <div class="actions">
      <${IfWriter}>
        ${isMemory &&
        !isForgotten &&
        html`
          <button onClick=${() => setMode("edit")}>Edit</button>
          <button onClick=${() => setMode("link")}>Link</button>
        `}
        <${Button} class=${isForgotten ? "primary" : "danger"} onClick=${toggle}>
          ${isForgotten ? "Restore" : "Forget"}
        <//>
      <//>
      <span class="grow"></span>
      ${!isForgotten && html`<a href=${hrefTo("graph", { around: id, open: id })}>In the graph</a>`}
      <a href=${hrefTo("audit", { id }, workspace)}>Events</a>
    </div>
  `;
}

export const FactList = ({ facts }) => html`
  <dl class="facts">
    ${facts.map(
      ([name, value]) =>
        value &&
        html`
          <dt>${name}</dt>
          <dd>${value}</dd>
        `,
    )}
  </dl>
`;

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
      lastUsedAt === null
        ? "Never, by any agent"
        : lastUsedAt &&
          html`<${Ago} at=${lastUsedAt} />`,
    ],
    [
      "Code terms",
      memory.code_terms?.map((term) => html`<code>${term}</code>`),
    ],
  ];
  const metadata = Object.entries(memory.metadata ?? {}).map(([name, value]) => [
    capital(name),
    cellText(value),
  ]);
  return html`
    <section class="stack tight">
      <${FactList} facts=${facts} />
      ${metadata.length > 0 &&
      html`
        <details>
          <summary>Metadata</summary>
          <${FactList} facts=${metadata} />
        </details>
      `}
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
            ${id
              ? html`<a href=${recordHref(id)}>${ref}</a>`
              : html`<span>${outsideLink(ref, ref)}</span>`}
            <span class="muted">
              ${[kind && words(kind), author, at && day(at)].filter(Boolean).join(" · ")}
            </span>
          </div>
          ${quote && html`<blockquote class="user-text">${withCode(quote)}</blockquote>`}
        </div>
      `,
    )}
  </section>
`;

function Links({ memory: { id, workspace }, neighbors, more, canUnlink }) {
  const unlink = (near) => act("update_memory", { id, workspace, unlink: [near.id] }, "Unlinked.");
  return html`
    <section class="stack tight">
      <h3>Links</h3>
      ${neighbors.map(
        (near) => html`
          <div class="line link" key=${near.id}>
            <${Kind} of=${near.type}>${near.direction === "out" ? words(near.kind) : INCOMING[near.kind]}<//>
            <a class="grow clip" href=${recordHref(near.id)}>${near.title}</a>
            ${canUnlink &&
            near.direction === "out" &&
            html`
              <${IfWriter}>
                <${IconButton} icon="close" label=${`Unlink ${near.title}`} onClick=${() => unlink(near)} />
              <//>
            `}
          </div>
        `,
      )}
      ${more && html`<p class="muted">The graph shows the rest.</p>`}
    </section>
  `;
}

function Versions({ memory: { id, workspace, version: latest } }) {
  const [from, setFrom] = useState(null);
  const page = useRead("get_versions", { id, workspace, version: from ?? latest }, { live: false });
  return html`
    <section class="stack" aria-label="Versions">
      <h3>Versions</h3>
      <${Loaded} read=${page}>
        ${({ versions }) => {
          const oldest = versions.at(-1).memory.version;
          // A page's oldest version is only there to diff against. It is shown at the top of the next page.
          return html`
            <ol class="versions">
              ${(oldest > 1 ? versions.slice(0, -1) : versions).map(
                ({ memory: form, reason }, index) => html`
                  <li class="stack tight" key=${form.version}>
                    <div class="line">
                      <strong>v${form.version}</strong>
                      <${Agent} name=${form.updated_by} />
                      <span class="muted"><${Ago} at=${form.updated_at} /></span>
                    </div>
                    ${reason && html`<p class="muted">${withCode(reason)}</p>`}
                    ${form.version > 1
                      ? html`<${Changes} before=${versions[index + 1].memory} after=${form} />`
                      : html`
                          <details>
                            <summary>The first text</summary>
                            <div class="difference">${form.content}</div>
                          </details>
                        `}
                  </li>
                `,
              )}
            </ol>
            <div class="actions">
              ${from && html`<button onClick=${() => setFrom(null)}>Latest</button>`}
              ${oldest > 1 && html`<button onClick=${() => setFrom(oldest)}>Earlier versions</button>`}
            </div>
          `;
        }}
      <//>
    </section>
  `;
}

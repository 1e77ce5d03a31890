// A record's links, and the form that adds one.
import { html, useEffect, useRef, useState } from "../../core/dom.js";
import { quoted, words } from "../../core/format.js";
import { read } from "../../core/gateway.js";
import { useRead } from "../../core/live.js";
import { tellFailure } from "../../core/notices.js";
import { recordHref } from "../../core/route.js";
import { act, write } from "../../core/writes.js";
import { Button, Form, IconButton, IfWriter, options } from "../../parts/forms.js";
import { Kind } from "../../parts/widgets.js";

const OUTGOING = {
  relates: "relates to",
  depends_on: "depends on",
  supersedes: "supersedes",
  contradicts: "contradicts",
  derived_from: "is derived from",
};
const INCOMING = {
  relates: "related from",
  supersedes: "superseded by",
  depends_on: "needed by",
  contradicts: "contradicted by",
  derived_from: "source of",
};

export function Links({ memory: { id, workspace, version }, neighbors, more, canUnlink }) {
  const unlink = (near) =>
    act("update_memory", { id, workspace, unlink: [near.id], expected_version: version }, (result) =>
      result.version === version ? "" : `Unlinked ${quoted(near.title)}.`,
    );
  return html`
    <section class="stack tight">
      <h3>Links</h3>
      ${neighbors.map(
        (near) => html`
          <div class="line link" key=${`${near.id} ${near.kind} ${near.direction}`}>
            <${Kind} of=${near.type}>${near.direction === "out" ? words(near.kind) : INCOMING[near.kind]}<//>
            <a class="grow" href=${recordHref(near.id)}>${near.title}</a>
            ${
              canUnlink &&
              near.direction === "out" &&
              html`
              <${IfWriter} workspace=${workspace}>
                <${IconButton} icon="close" label=${`Unlink ${near.title}`} onClick=${() => unlink(near)} />
              <//>
            `
            }
          </div>
        `,
      )}
      ${more && html`<p class="muted">The graph shows the rest.</p>`}
    </section>
  `;
}

/** A search always finds something, so Enter links only to a memory whose very title or id was typed. */
export function LinkForm({ memory: { id, workspace, title, version }, onDone }) {
  const [kind, setKind] = useState("relates");
  const [query, setQuery] = useState("");
  const box = useRef();
  useEffect(() => box.current.focus(), []);
  const search = (text) => ({ workspace, query: text.trim(), limit: 6 });
  const found = useRead("browse_memories", search(query), { live: false });
  const others = (page) => page?.memories.filter((other) => other.id !== id) ?? [];
  async function link(target) {
    const links = [{ to: target.id, kind }];
    await write("update_memory", { id, workspace, links, expected_version: version }, (result) =>
      result.version === version ? "" : `${quoted(title)} now ${OUTGOING[kind]} ${quoted(target.title)}.`,
    );
    onDone();
  }
  async function linkToTyped() {
    const typed = box.current.value.trim().toLowerCase();
    const named = others(await read("browse_memories", search(typed))).filter((other) =>
      [other.id, other.title].some((name) => name.toLowerCase() === typed),
    );
    if (named.length !== 1) throw new Error("Choose the memory from the list.");
    await link(named[0]);
  }
  return html`
    <${Form} class="stack tight" onSubmit=${linkToTyped}>
      <div class="inline-form">
        <select aria-label="Kind of link" value=${kind} onInput=${({ target }) => setKind(target.value)}>
          ${options(Object.keys(OUTGOING))}
        </select>
        <input
          ref=${box}
          aria-label="Memory to link to"
          placeholder="Search for a memory"
          onInput=${({ target }) => setQuery(target.value)}
        />
        <button type="button" onClick=${onDone}>Cancel</button>
      </div>
      ${others(found.data ?? found.earlier).map(
        (target) => html`
          <${Button}
            class="plain suggestion"
            key=${target.id}
            disabled=${!found.data}
            onClick=${() => link(target).catch(tellFailure)}
          >
            <${Kind} of=${target.type} />
            <span>${target.title}</span>
          <//>
        `,
      )}
    <//>
  `;
}

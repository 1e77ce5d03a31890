// What the fleet remembers: the list, the handoff notes, and the queue of what needs a look.
import { act, now, useRead } from "../core/api.js";
import { html } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { NO_PANEL, hrefWith, recordHref, route } from "../core/route.js";
import { Difference } from "../parts/diff.js";
import { Icon } from "../parts/icons.js";
import { Markdown, withCode } from "../parts/markdown.js";
import {
  Agent,
  Ago,
  Badge,
  Button,
  Card,
  ChoiceFilter,
  Empty,
  Heading,
  IfWriter,
  Kind,
  Loaded,
  PAGE,
  Pager,
  Tabs,
  TextFilter,
  Warnings,
  currentTab,
  labelled,
} from "../parts/widgets.js";
import { STATUSES, TYPES } from "./record-forms.js";

const TABS = {
  "": { title: "Memories", Tab: Memories },
  handoffs: { title: "Handoffs", Tab: Handoffs },
  review: { title: "Review", Tab: Review },
};

export const Memory = () => html`
  <${Heading} title="Memory" about="What your agents believe, and who told them.">
    <${IfWriter}>
      <a class="button primary" href=${hrefWith({ ...NO_PANEL, compose: "memory" })}>
        <${Icon} name="plus" />
        New memory
      </a>
    <//>
  <//>
  <${Tabs} tabs=${TABS} />
  <${currentTab(TABS).Tab} />
`;

function Memories() {
  const { q, type = "", status, tag, by, offset, open } = route.value.params;
  const statuses = status === "all" ? STATUSES : status;
  const page = useRead("browse_memories", { query: q, type, statuses, tag, by, offset, limit: PAGE });
  const totals = page.data?.types ?? {};
  const chip = (value, label, total) => html`
    <a class="chip" href=${hrefWith({ type: value, offset: "" })} aria-current=${value === type || null}>
      ${label}
      <span class="total">${number(total)}</span>
    </a>
  `;
  return html`
    <div class="filters">
      <${TextFilter} name="q" label="Search by meaning, words or id" isSearch />
      <${ChoiceFilter}
        name="status"
        label="Status"
        choices=${{ "": "Live", ...labelled(STATUSES), all: "Any status" }}
      />
      <${TextFilter} name="tag" label="Tag" />
      <${TextFilter} name="by" label="Author" />
    </div>
    <nav class="chips" aria-label="Types">
      ${chip(
        "",
        "All",
        Object.values(totals).reduce((sum, total) => sum + total, 0),
      )}
      ${TYPES.filter((name) => totals[name] || name === type).map((name) =>
        chip(
          name,
          html`<${Kind} of=${name} />`,
          totals[name] ?? 0,
        ),
      )}
    </nav>
    <${Loaded} read=${page}>
      ${({ memories, total, ...rest }) => html`
        <${Warnings} of=${rest} />
        <div class="card" aria-busy=${page.isLoading}>
          ${memories.length === 0 && html`<${Empty}>No memory matches.<//>`}
          <ul class="rows">
            ${memories.map(
              (memory) => html`<${Row} key=${memory.id} memory=${memory} isOpen=${memory.id === open} />`,
            )}
          </ul>
        </div>
        <${Pager} total=${total} />
      `}
    <//>
  `;
}

const Row = ({ memory, isOpen }) => html`
  <li class="memory-row pressable ${isOpen ? "chosen" : ""}">
    <${Kind} of=${memory.type} />
    <div class="grow">
      <div class="line">
        <a class="title cover clip" href=${recordHref(memory.id)} data-row>${withCode(memory.title)}</a>
        ${memory.status !== "current" && html`<${Badge} of=${memory.status} />`}
      </div>
      ${memory.snippet && html`<p class="muted clip">${withCode(memory.snippet)}</p>`}
    </div>
    <div class="chips tags">
      ${memory.tags.slice(0, 2).map(
        (tag) => html`<a class="tag clip" href=${hrefWith({ tag, offset: "" })}>${tag}</a>`,
      )}
    </div>
    <${Agent} name=${memory.updated_by} />
    <span class="muted"><${Ago} at=${memory.updated_at} /></span>
  </li>
`;

function Handoffs() {
  const page = useRead("browse_handoffs", { offset: route.value.params.offset, limit: PAGE });
  const byline = (note) => html`
    <div class="line">
      <span class="title grow"><${Agent} name=${note.agent} /></span>
      <a class="muted" href=${recordHref(note.id)} data-row><${Ago} at=${note.at} /></a>
    </div>
  `;
  const threads = (note) => html`
    <ul class="threads">
      ${note.open_threads.map((thread) => html`<li>${withCode(thread)}</li>`)}
    </ul>
  `;
  return html`
    <${Loaded} read=${page}>
      ${({ handoffs, open, total }) => html`
        <div class="columns">
          <div class="stack">
            <${Card} title="Notes" total=${total}>
              ${total === 0 &&
              html`
                <${Empty}>
                  No agent has called
                  <code>leave_handoff</code>
                  yet.
                <//>
              `}
              <ul class="rows">
                ${handoffs.map(
                  (note) => html`
                    <li class="stack tight" key=${note.id}>
                      ${byline(note)}
                      <${Markdown} text=${note.summary} />
                      ${note.open_threads.length > 0 &&
                      html`
                        <details>
                          <summary>Left ${count(note.open_threads.length, "thread")} open</summary>
                          ${threads(note)}
                        </details>
                      `}
                    </li>
                  `,
                )}
              </ul>
            <//>
            <${Pager} total=${total} />
          </div>
          <${Card} title="Still open" total=${open.flatMap((note) => note.open_threads).length}>
            ${open.length === 0 && html`<${Empty}>Nothing is left open.<//>`}
            <ul class="rows">
              ${open.map(
                (note) => html`<li class="stack tight" key=${note.id}>${byline(note)}${threads(note)}</li>`,
              )}
            </ul>
          <//>
        </div>
      `}
    <//>
  `;
}

function Review() {
  const review = useRead("get_review", { days: route.value.params.days, limit: 25 });
  const periods = {
    "": "Unused for 30 days",
    7: "Unused for 7 days",
    90: "Unused for 90 days",
    365: "Unused for a year",
  };
  return html`
    <div class="filters">
      <p class="muted grow">Memories that are said twice, left behind by the code, expired or unread.</p>
      <${ChoiceFilter} name="days" label="Count as stale" choices=${periods} />
    </div>
    <${Loaded} read=${review}>
      ${({ items, more }) => html`
        <div class="card">
          ${items.length === 0 && html`<${Empty}>Nothing needs a look.<//>`}
          <ul class="rows">
            ${items.map(
              (item) => html`<${item.twin ? Twins : Doubtful} key=${item.reason + item.id} item=${item} />`,
            )}
          </ul>
        </div>
        ${more && html`<p class="muted">More follow as you deal with these.</p>`}
      `}
    <//>
  `;
}

const Doubtful = ({ item: { id, title, reason, detail, expires } }) => html`
  <li class="line wrap review-item">
    <div class="grow stack tight">
      <div class="line">
        <${Badge} of=${reason} />
        <a class="title" href=${recordHref(id)} data-row>${withCode(title)}</a>
      </div>
      <p class="muted">${withCode(detail)}</p>
    </div>
    <${IfWriter}>
      <div class="actions">
        <${Button} onClick=${() => act("keep_memory", { id }, "Kept.")}>Keep<//>
        ${Date.parse(expires) <= now() &&
        html`<${Button} onClick=${() => act("keep_memory", { id, renew: true }, "It no longer expires.")}>Renew<//>`}
        <${Button}
          class="danger"
          onClick=${() => act("forget", { id, reason: `In review: ${detail}` }, "Forgotten.")}
        >
          Forget
        <//>
      </div>
    <//>
  </li>
`;

function Twins({ item }) {
  const side = (own, other) => html`
    <div class="twin stack tight">
      <a class="title" href=${recordHref(own.id)} data-row>${withCode(own.title)}</a>
      <${Difference} before=${other.content} after=${own.content} />
      <${IfWriter}>
        <${Button} onClick=${() => act("merge_memories", { id: other.id, into: own.id }, "Merged.")}>
          Merge into this one
        <//>
      <//>
    </div>
  `;
  return html`
    <li class="stack review-item">
      <div class="line">
        <${Badge} of="twin" />
        <span class="muted grow">${Math.round(item.twin.score * 100)}% alike</span>
        <${IfWriter}>
          <${Button}
            onClick=${() => act("keep_memory", { id: item.id, twin: item.twin.id }, "Both are kept.")}
          >
            Keep both
          <//>
        <//>
      </div>
      <div class="pair">${side(item, item.twin)}${side(item.twin, item)}</div>
    </li>
  `;
}

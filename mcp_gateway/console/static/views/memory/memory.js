// What the fleet remembers, by search and by filter.
import { html } from "../../core/dom.js";
import { number } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { NO_PANEL, hrefWith, recordHref, route } from "../../core/route.js";
import { IfWriter } from "../../parts/forms.js";
import { Icon } from "../../parts/icons.js";
import { withMarks } from "../../parts/markdown.js";
import { ChoiceFilter, PAGE, Pager, Tabs, TextFilter, currentTab, labelled } from "../../parts/navigation.js";
import { Loaded, Warnings } from "../../parts/outcomes.js";
import { Agent, Ago, Badge, Empty, Heading, Kind } from "../../parts/widgets.js";
import { STATUSES, TYPES } from "./editing.js";
import { Handoffs } from "./handoffs.js";
import { Review } from "./review.js";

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
  const totals = (page.data ?? page.earlier)?.types ?? {};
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
        chip(name, html`<${Kind} of=${name} />`, totals[name] ?? 0),
      )}
    </nav>
    <${Loaded} read=${page} keep>
      ${({ memories, total, ...rest }) => html`
        <${Warnings} of=${rest} />
        <div class="card">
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
        <a class="title cover" href=${recordHref(memory.id)} data-row>${withMarks(memory.title)}</a>
        ${memory.status !== "current" && html`<${Badge} of=${memory.status} />`}
      </div>
      ${memory.snippet && html`<p class="muted clip">${withMarks(memory.snippet)}</p>`}
    </div>
    <div class="chips tags">
      ${memory.tags
        .slice(0, 2)
        .map((tag) => html`<a class="tag clip" href=${hrefWith({ tag, offset: "" })}>${tag}</a>`)}
    </div>
    <div class="byline muted">
      <${Agent} name=${memory.created_by} />
      <span>
        ${memory.updated_by !== memory.created_by && html`edited by <bdi>${memory.updated_by}</bdi>`}
        <${Ago} at=${memory.updated_at} />
      </span>
    </div>
  </li>
`;

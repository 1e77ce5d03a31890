// What was decided, and why.
import { html } from "../../core/dom.js";
import { count, day } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { recordHref, route } from "../../core/route.js";
import { withMarks } from "../../parts/markdown.js";
import { ChoiceFilter, PAGE, Pager, TextFilter, labelled } from "../../parts/navigation.js";
import { Loaded } from "../../parts/outcomes.js";
import { Ago, Badge, Card, Empty, Heading } from "../../parts/widgets.js";
import { STATUSES } from "../memory/editing.js";
import { Ask } from "./ask.js";
import { BrainActions, BrainOutcome } from "./brain.js";

const KEPT = STATUSES.filter((status) => status !== "forgotten");

export function Decisions() {
  const { q, status, offset, open } = route.value.params;
  const page = useRead("browse_memories", {
    type: "decision",
    query: q,
    statuses: status ?? KEPT,
    order: "dated",
    offset,
    limit: PAGE,
  });
  return html`
    <${Heading} title="Decisions" about="What was decided, why, and whether the code still agrees." />
    <div class="columns side-first">
      <div class="stack">
        <div class="filters">
          <${TextFilter} name="q" label="Search the decisions" isSearch />
          <${ChoiceFilter} name="status" label="Status" choices=${{ "": "Any status", ...labelled(KEPT) }} />
        </div>
        <${Loaded} read=${page} keep>
          ${({ memories, total }) => html`
            <div class="card">
              ${
                total === 0 &&
                html`
                <${Empty}>
                  ${
                    q || status
                      ? "No decision matches."
                      : "No decisions yet. The project brain draws them from a repository."
                  }
                <//>
              `
              }
              <ul class="rows">
                ${memories.map(
                  (memory) => html`
                    <${Decision} key=${memory.id} memory=${memory} isOpen=${memory.id === open} />
                  `,
                )}
              </ul>
            </div>
            <${Pager} total=${total} />
          `}
        <//>
      </div>
      <div class="stack">
        <${Ask} />
        <${Brain} />
      </div>
    </div>
  `;
}

function Decision({ memory, isOpen }) {
  const { id, title, status, code_terms, sources, source_count } = memory;
  const reason = memory.reason ?? memory.snippet;
  return html`
    <li class="decision pressable stack tight ${isOpen ? "chosen" : ""}">
      <div class="line wrap">
        <a class="title cover grow" href=${recordHref(id)} data-row>${withMarks(title)}</a>
        <${Badge} of=${status} />
        <time class="muted" datetime=${memory.dated}>${day(memory.dated)}</time>
      </div>
      ${reason && html`<p class="reason">${withMarks(reason)}</p>`}
      ${memory.stale_reason && html`<p class="evidence amber">${withMarks(memory.stale_reason)}</p>`}
      ${
        status === "current" &&
        code_terms.length === 0 &&
        html`<p class="muted">It has no code terms, so it cannot be compared with what the code says.</p>`
      }
      ${
        code_terms.length + source_count > 0 &&
        html`
        <div class="chips muted">
          ${code_terms.slice(0, 6).map((term) => html`<code>${term}</code>`)}
          <span>
            ${sources.join(" · ")}${
              source_count > sources.length && ` and ${source_count - sources.length} more`
            }
          </span>
        </div>
      `
      }
    </li>
  `;
}

function Brain() {
  const brain = useRead("get_brain");
  return html`
    <${Card} title="Project brain">
      <div class="padded stack">
        <${Loaded} read=${brain}>
          ${({ refreshed_at, new_notes }) => html`
            <p>
              ${
                refreshed_at
                  ? html`
                    Refreshed
                    <${Ago} at=${refreshed_at} />
                    with ${count(new_notes, "new note")} since.
                  `
                  : "It has not been built yet."
              }
            </p>
            <${BrainActions} isBuilt=${Boolean(refreshed_at)} />
            <${BrainOutcome} />
          `}
        <//>
      </div>
    <//>
  `;
}

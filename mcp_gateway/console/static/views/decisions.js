// What was decided and why, and questions answered from it.
import { useRead } from "../core/api.js";
import { html, useState } from "../core/dom.js";
import { count, day, words } from "../core/format.js";
import { lastQuestion } from "../core/preferences.js";
import { recordHref, route, setFilters } from "../core/route.js";
import { withCode, withMentions } from "../parts/markdown.js";
import {
  Ago,
  Badge,
  Card,
  ChoiceFilter,
  Empty,
  Form,
  Heading,
  Loaded,
  PAGE,
  Pager,
  TextFilter,
  Warnings,
  labelled,
} from "../parts/widgets.js";
import { BrainActions, BrainOutcome } from "./brain.js";
import { STATUSES } from "./record-forms.js";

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
        <${Loaded} read=${page}>
          ${({ memories, total }) => html`
            <div class="card">
              ${total === 0 &&
              html`
                <${Empty}>
                  ${q || status
                    ? "No decision matches."
                    : "No decisions yet. The project brain draws them from a repository."}
                <//>
              `}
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
      <div class="line">
        <a class="title cover grow" href=${recordHref(id)} data-row>${withCode(title)}</a>
        <${Badge} of=${status} />
        <time class="muted" datetime=${memory.dated}>${day(memory.dated)}</time>
      </div>
      ${reason && html`<p class="reason">${withCode(reason)}</p>`}
      ${memory.stale_reason && html`<p class="evidence amber">${withCode(memory.stale_reason)}</p>`}
      ${status === "current" &&
      code_terms.length === 0 &&
      html`<p class="muted">It has no code terms, so it cannot be compared with what the code says.</p>`}
      ${code_terms.length + source_count > 0 &&
      html`
        <div class="chips muted">
          ${code_terms.slice(0, 6).map((term) => html`<code>${term}</code>`)}
          <span>
            ${sources.join(" · ")}${source_count > sources.length &&
            ` and ${source_count - sources.length} more`}
          </span>
        </div>
      `}
    </li>
  `;
}

function Ask() {
  const { ask } = route.value.params;
  const [times, setTimes] = useState(0);
  function submit({ question }) {
    lastQuestion.set(question.trim());
    setFilters({ ask: question.trim() });
    setTimes(times + 1);
  }
  // An answer may cost a model's call, so a link from elsewhere only fills the question in.
  const isAskedHere = ask && ask === lastQuestion.value;
  return html`
    <${Card} title="Ask">
      <div class="padded stack">
        <${Form} class="inline-form" onSubmit=${submit}>
          <input name="question" aria-label="Question" placeholder="Why do we…?" defaultValue=${ask} />
          <button class="primary">Ask</button>
        <//>
        <div role="status">
          ${isAskedHere
            ? html`<${Answer} key=${times} question=${ask} />`
            : html`<p class="muted">Answers come from the memory alone, and cite it.</p>`}
        </div>
      </div>
    <//>
  `;
}

function Answer({ question }) {
  const asked = useRead("ask_brain", { question }, { live: false });
  return html`
    <${Loaded} read=${asked}>
      ${({ answer, citations, ...rest }) => {
        const label = ({ name }) => `[${citations.findIndex(({ id }) => id === name) + 1 || name}]`;
        // With no model the answer only strings the passages together, which the list shows better.
        const isPassages = citations.length > 0 && answer.startsWith(`${citations[0].title} (`);
        return html`
          <div class="stack answer">
            ${isPassages
              ? html`<p class="muted">These passages bear on it.</p>`
              : html`<p class="user-text">${withMentions(answer, label)}</p>`}
            <${Warnings} of=${rest} />
            <ol class="citations">
              ${citations.map((citation) => html`<${Citation} ...${citation} />`)}
            </ol>
          </div>
        `;
      }}
    <//>
  `;
}

const Citation = ({ id, title, snippet, kind, status, source }) => html`
  <li>
    <a href=${recordHref(id)}>${title.split(" › ").slice(-2).join(" › ")}</a>
    ${status !== "current" && html`<${Badge} of=${status} />`}
    <p>${withCode(snippet)}</p>
    <p class="muted">${words(kind)} · ${source}</p>
  </li>
`;

function Brain() {
  const brain = useRead("get_brain");
  return html`
    <${Card} title="Project brain">
      <div class="padded stack">
        <${Loaded} read=${brain}>
          ${({ refreshed_at, new_notes }) => html`
            <p>
              ${refreshed_at
                ? html`
                    Refreshed
                    <${Ago} at=${refreshed_at} />
                    with ${count(new_notes, "new note")} since.
                  `
                : "It has not been built yet."}
            </p>
            <${BrainActions} isBuilt=${Boolean(refreshed_at)} />
            <${BrainOutcome} />
          `}
        <//>
      </div>
    <//>
  `;
}

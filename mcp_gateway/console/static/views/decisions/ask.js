// A question, answered from the memory with citations.
import { html, useState } from "../../core/dom.js";
import { useDraft } from "../../core/drafts.js";
import { words } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { recordHref, route, setFilters } from "../../core/route.js";
import { ofThisTab } from "../../core/storage.js";
import { Form } from "../../parts/forms.js";
import { withMarks, withMentions } from "../../parts/markdown.js";
import { Loaded, Warnings } from "../../parts/outcomes.js";
import { Badge, Card } from "../../parts/widgets.js";

const lastQuestion = ofThisTab("question");

export function Ask() {
  const { ask } = route.value.params;
  const draft = useDraft("question", { question: ask ?? "" });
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
        <${Form} class="inline-form" draft=${draft} onSubmit=${submit}>
          <input aria-label="Question" placeholder="Why do we…?" ...${draft.bind("question")} />
          <button class="primary">Ask</button>
        <//>
        <div role="status">
          ${
            isAskedHere
              ? html`<${Answer} key=${times} question=${ask} />`
              : html`<p class="muted">Answers come from the memory alone, and cite it.</p>`
          }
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
            ${
              isPassages
                ? html`<p class="muted">These passages bear on it.</p>`
                : html`<p class="user-text">${withMentions(answer, label)}</p>`
            }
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
    <p>${withMarks(snippet)}</p>
    <p class="muted">${words(kind)} · ${source}</p>
  </li>
`;

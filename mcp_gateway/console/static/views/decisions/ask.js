// A question, answered from the memory with citations.
import { Store, html, useStore } from "../../core/dom.js";
import { useDraft } from "../../core/drafts.js";
import { words } from "../../core/format.js";
import { read } from "../../core/gateway.js";
import { now } from "../../core/live.js";
import { go, hrefWith, recordHref, route } from "../../core/route.js";
import { ofThisTab } from "../../core/storage.js";
import { Form } from "../../parts/forms.js";
import { withMarks, withMentions } from "../../parts/markdown.js";
import { Loaded, Warnings } from "../../parts/outcomes.js";
import { Ago, Badge, Card } from "../../parts/widgets.js";

// An answer may cost a model's call, so only the form asks: a link, Back or a reload never does.
const answered = ofThisTab("answer");
/** The latest `{workspace, question}`, with its `data` or `error` once that has come. */
const latest = new Store(JSON.parse(answered.value || "{}"));

const isLatest = (question) =>
  latest.value.workspace === route.value.workspace && latest.value.question === question;

async function ask(question) {
  const isUnderWay = isLatest(question) && !latest.value.data && !latest.value.error;
  if (!question || isUnderWay) return;
  const asking = { workspace: route.value.workspace, question };
  latest.set(asking);
  const outcome = await read("ask_brain", asking).then(
    (data) => ({ data: { ...data, at: new Date(now()).toISOString() } }),
    (error) => ({ error }),
  );
  if (latest.value !== asking) return;
  latest.set({ ...asking, ...outcome });
  if (outcome.data) answered.set(JSON.stringify(latest.value));
}

export function Ask() {
  const outcome = useStore(latest);
  const shown = route.value.params.ask ?? (isLatest(outcome.question) ? outcome.question : "");
  const draft = useDraft("question", { question: shown });
  function submit({ question }) {
    ask(question.trim());
    go(hrefWith({ ask: question.trim() }), { replace: true });
  }
  return html`
    <${Card} title="Ask">
      <div class="padded stack">
        <${Form} class="inline-form" draft=${draft} onSubmit=${submit}>
          <input aria-label="Question" placeholder="Why do we…?" ...${draft.bind("question")} />
          <button class="primary">Ask</button>
        <//>
        <div role="status">
          ${
            isLatest(shown)
              ? html`<${Loaded} read=${outcome}>${(data) => html`<${Answer} ...${data} />`}<//>`
              : html`<p class="muted">Answers come from the memory alone, and cite it.</p>`
          }
        </div>
      </div>
    <//>
  `;
}

function Answer({ answer, citations, warnings, at }) {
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
      <${Warnings} of=${{ warnings }} />
      <ol class="citations">
        ${citations.map((citation) => html`<${Citation} ...${citation} />`)}
      </ol>
      <p class="muted" aria-live="off">Answered <${Ago} at=${at} /></p>
    </div>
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

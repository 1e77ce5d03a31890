// The queue of memories that need a look: to keep, to forget, or to merge with a twin.
import { html } from "../../core/dom.js";
import { useDraft } from "../../core/drafts.js";
import { quoted } from "../../core/format.js";
import { now, useRead } from "../../core/live.js";
import { mayWrite } from "../../core/rights.js";
import { recordHref, route } from "../../core/route.js";
import { act, write } from "../../core/writes.js";
import { Difference } from "../../parts/diff.js";
import { Button, Field, Form, FormActions, IfWriter } from "../../parts/forms.js";
import { withMarks } from "../../parts/markdown.js";
import { ChoiceFilter } from "../../parts/navigation.js";
import { Loaded } from "../../parts/outcomes.js";
import { Agent, Ago, Badge, Empty, Note } from "../../parts/widgets.js";

const PERIODS = {
  "": "Unused for 30 days",
  7: "Unused for 7 days",
  90: "Unused for 90 days",
  365: "Unused for a year",
};

export function Review() {
  const review = useRead("get_review", { days: route.value.params.days, limit: 25 });
  return html`
    <div class="filters">
      <p class="muted grow">Memories that are said twice, left behind by the code, expired or unread.</p>
      <${ChoiceFilter} name="days" label="Count as stale" choices=${PERIODS} />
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

function Doubtful({ item: { id, title, version, reason, detail, expires } }) {
  const decide = (operation, args, outcome) => () =>
    act(operation, { id, expected_version: version, ...args }, () => `${quoted(title)} ${outcome}.`);
  const forget = decide("forget", { reason: `In review: ${detail}` }, "is forgotten");
  return html`
    <li class="line wrap review-item">
      <div class="grow stack tight">
        <div class="line">
          <${Badge} of=${reason} />
          <a class="title" href=${recordHref(id)} data-row>${withMarks(title)}</a>
        </div>
        <p class="muted">${withMarks(detail)}</p>
      </div>
      <${IfWriter}>
        <div class="actions">
          <${Button} onClick=${decide("keep_memory", {}, "is kept")}>Keep<//>
          ${
            Date.parse(expires) <= now() &&
            html`<${Button} onClick=${decide("keep_memory", { renew: true }, "no longer expires")}>Renew<//>`
          }
          <${Button} class="danger" onClick=${forget}>Forget<//>
        </div>
      <//>
    </li>
  `;
}

function Twins({ item }) {
  const twins = [item, item.twin];
  const versions = Object.fromEntries(twins.map(({ id, version }) => [id, version]));
  const draft = useDraft(`merge ${Object.keys(versions).sort()}`, { into: "", content: "" }, versions);
  const [kept, merged] = draft.values.into === item.id ? twins : twins.toReversed();
  function begin(own, other) {
    draft.set("into", own.id);
    draft.set("content", combined(own.content, other.content));
  }
  const keepBoth = () =>
    act(
      "keep_memory",
      { id: item.id, twin: item.twin.id },
      () => `${quoted(item.title)} and its twin are kept.`,
    );
  const side = (own, other) => html`
    <div class="twin stack tight">
      <a class="title" href=${recordHref(own.id)} data-row>${withMarks(own.title)}</a>
      <div class="chips muted">
        <${Badge} of=${own.type} />
        <${Badge} of=${own.status} />
        <${Agent} name=${own.created_by} />
        <${Ago} at=${own.updated_at} />
      </div>
      <${Difference} before=${other.content} after=${own.content} />
      ${
        mayWrite() &&
        !draft.isBegun &&
        html`<button onClick=${() => begin(own, other)}>Merge into this one</button>`
      }
    </div>
  `;
  return html`
    <li class="stack review-item">
      <div class="line">
        <${Badge} of="twin" />
        <span class="muted grow">${Math.round(item.twin.score * 100)}% alike</span>
        <${IfWriter}><${Button} onClick=${keepBoth}>Keep both<//><//>
      </div>
      <div class="pair wide">${side(item, item.twin)}${side(item.twin, item)}</div>
      ${draft.isBegun && html`<${MergeForm} kept=${kept} merged=${merged} draft=${draft} />`}
    </li>
  `;
}

/** One text, and then each sentence that only the other has. */
function combined(own, other) {
  const added = other.split("\n").map((line) =>
    line
      .split(/(?<=[.!?] )/)
      .filter((sentence) => !own.includes(sentence.trim()))
      .join("")
      .trimEnd(),
  );
  return [own.trimEnd(), ...added.filter(Boolean)].join("\n");
}

function MergeForm({ kept, merged, draft }) {
  const seen = draft.basis;
  const merge = ({ content }) =>
    write(
      "merge_memories",
      {
        id: merged.id,
        into: kept.id,
        content,
        expected_version: seen[merged.id],
        expected_into_version: seen[kept.id],
      },
      () => `Merged ${quoted(merged.title)} into ${quoted(kept.title)}.`,
    );
  const seeThem = () => draft.rebase({ [kept.id]: kept.version, [merged.id]: merged.version });
  return html`
    <${Form} class="stack" draft=${draft} onSubmit=${merge}>
      ${
        [kept, merged].some(({ id, version }) => seen[id] !== version) &&
        html`
        <${Note}>
          <div class="stack tight">
            <p>One of the two has changed since you began. Their texts above are the latest.</p>
            <button type="button" onClick=${seeThem}>I have seen it</button>
          </div>
        <//>
      `
      }
      <${Field} label="The merged text" as="textarea" rows="5" required ...${draft.bind("content")} />
      <p class="muted">
        ${quoted(kept.title)} takes this text and supersedes the other. Take out what is said twice.
      </p>
      <${FormActions} action="Merge" draft=${draft} />
    <//>
  `;
}

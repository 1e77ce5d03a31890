// What an agent was shown and what it did, in one order, as `fleetlog why AGENT` tells it.
import { html } from "../../core/dom.js";
import { together, useRead } from "../../core/live.js";
import { myName } from "../../core/rights.js";
import { hrefTo, recordHref } from "../../core/route.js";
import { sentence } from "../../parts/events.js";
import { withMarks } from "../../parts/markdown.js";
import { Loaded } from "../../parts/outcomes.js";
import { Ago, Badge, Card, Empty } from "../../parts/widgets.js";

const STEPS = 100;
// How a record reached the agent, by the operation that gave it.
const OCCASIONS = {
  get_introduction: "was given at its start",
  get_hints: "was given as a hint",
  check_in: "was told of",
  claim_task: "was given with a task",
  get_context: "was given as context",
  get_delta: "saw that these had changed",
  brain_recall: "found by a search",
  get_memory: "opened",
  render_skill: "read with a skill",
};

export function Story({ name }) {
  const shown = useRead("get_showings", { agent: name, limit: STEPS });
  // Under the owner's name, or their private messages would be left out.
  const timeline = (filters) => useRead("get_timeline", { ...filters, limit: STEPS, agent_id: myName() });
  const [done, told] = [timeline({ by: name }), timeline({ by: myName(), types: "message", words: name })];
  return html`
    <${Card} title="Shown and done" aside=${html`<a href=${hrefTo("audit", { by: name })}>All its events</a>`}>
      <${Loaded} read=${together(shown, done, told)}>
        ${() => {
          const steps = inOrder(name, shown.data, done.data, told.data);
          return html`
            ${steps.length === 0 && html`<${Empty}>Nothing yet.<//>`}
            <ol class="rows">
              ${steps.map(
                ({ key, at, what }) => html`
                  <li class="entry" key=${key}>
                    <div class="grow">${what}</div>
                    <span class="muted"><${Ago} at=${at} /></span>
                  </li>
                `,
              )}
            </ol>
            ${
              (shown.data.more || done.data.more) &&
              html`<${Empty}>These are its latest steps. Audit has the rest.<//>`
            }
          `;
        }}
      <//>
    <//>
  `;
}

/** Newest first. Where either list was cut, the story stops, or it would seem that the agent did nothing. */
function inOrder(name, shown, done, told) {
  const toIt = told.events.filter(({ by, data }) => data.recipient === name && by !== name);
  const deeds = [...done.events, ...toIt].map((event) => ({
    key: event.n,
    place: event.n,
    at: event.at,
    what: html`
      <p>
        ${event.by !== name && html`<bdi class="title">${event.by}</bdi>`}
        ${sentence(event, { isWhole: true })}
      </p>
    `,
  }));
  const occasions = Map.groupBy(shown.showings, ({ after_n, at, via }) => `${after_n} ${at} ${via}`);
  // A showing comes after the event numbered `after_n`, and before the next.
  const showings = [...occasions].reverse().map(([key, records]) => ({
    key,
    place: records[0].after_n + 0.5,
    at: records[0].at,
    what: html`<${Occasion} records=${records} />`,
  }));
  const first = Math.max(shown.more ? shown.showings[0].after_n : 0, done.more ? done.events.at(-1).n : 0);
  return [...deeds, ...showings]
    .filter(({ place }) => place >= first)
    .sort((one, other) => other.place - one.place);
}

const Occasion = ({ records }) => html`
  <p class="muted">${OCCASIONS[records[0].via] ?? `was given by ${records[0].via}`}:</p>
  <ul class="shown">
    ${records.map(({ id, title, version, status, current_version = 1 }) => {
      const since =
        status && status !== "current"
          ? `now ${status}`
          : current_version !== version && `now v${current_version}`;
      return html`
        <li>
          <a href=${recordHref(id)}>${withMarks(title ?? id)}</a>
          <span class="muted">v${version}</span>
          ${since && html`<${Badge} of="stale">${since}<//>`}
        </li>
      `;
    })}
  </ul>
`;

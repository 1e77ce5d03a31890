// The log itself: its events, its chain, the workspace as it stood, and SQL.
import { pulse, read, useRead } from "../core/api.js";
import { html, useState } from "../core/dom.js";
import { clock, count, day, number } from "../core/format.js";
import { hrefTo, hrefWith, route, setFilters } from "../core/route.js";
import { sentence } from "../parts/events.js";
import { Icon } from "../parts/icons.js";
import {
  Agent,
  Button,
  ChoiceFilter,
  Empty,
  Heading,
  Loaded,
  Note,
  PAGE,
  Tabs,
  TextFilter,
  currentTab,
  labelled,
} from "../parts/widgets.js";
import { Replay } from "./replay.js";
import { Sql } from "./sql.js";

const TABS = {
  "": { title: "Timeline", Tab: Timeline },
  replay: { title: "As it stood", Tab: Replay },
  sql: { title: "SQL", Tab: Sql },
};
const FAMILIES = { memory: "Memories", task: "Tasks", topic: "Claims", ballot: "Ballots" };
const PERIODS = {
  "": "Any time",
  "1h": "Last hour",
  "1d": "Last day",
  "7d": "Last week",
  "30d": "Last 30 days",
};

export const Audit = () => html`
  <${Heading} title="Audit" about="Every change is an event in one hash chain: who did what, when and why." />
  <${Tabs} tabs=${TABS} />
  <${currentTab(TABS).Tab} />
`;

function Chain() {
  const { events, head_hash, scope } = pulse.value;
  const [outcome, setOutcome] = useState(null);
  const verify = () =>
    read("verify_log").then(setOutcome, (error) => setOutcome({ problems: [error.message] }));
  return html`
    <section class="card padded stack" aria-label="The chain">
      <div class="line wrap chain">
        <${Icon} name="shield" />
        <div class="grow">
          <p>
            <strong>${count(events, "event")} in the chain.</strong>
            <span class="muted">The gateway checked each link as it read it.</span>
          </p>
          <p class="muted">
            Head
            <code>${head_hash || "none"}</code>
          </p>
        </div>
        ${scope === "admin" && html`<${Button} onClick=${verify}>Verify the whole log<//>`}
      </div>
      <div class="stack" role="status">
        ${outcome && html`<${Verdict} ...${outcome} />`}
      </div>
    </section>
  `;
}

function Verdict({ ok, problems, remark, events, workspaces }) {
  const text = ok
    ? `Intact: ${count(events, "event")} in ${count(Object.keys(workspaces).length, "chain")}, and the projections equal a fresh replay.`
    : [...problems, remark].filter(Boolean).join("\n");
  return html`<${Note} tone=${ok ? "green" : "red"}>${text}<//>`;
}

function Timeline() {
  const { id, by, types, since, before } = route.value.params;
  const timeline = useRead("get_timeline", { id, by, types, since, before, limit: PAGE });
  const eventTypes = useRead("list_event_types", {}, { live: false }).data?.types;
  const resets = { before: "" };
  return html`
    <${Chain} />
    <div class="filters">
      <${TextFilter} name="id" label="A record's id, a task or a topic" isSearch resets=${resets} />
      <${TextFilter} name="by" label="Agent" resets=${resets} />
      <${ChoiceFilter}
        name="types"
        label="Type of event"
        choices=${{ "": "All events", ...FAMILIES, ...labelled(eventTypes ?? []) }}
        resets=${resets}
      />
      <${ChoiceFilter} name="since" label="Period" choices=${PERIODS} resets=${resets} />
    </div>
    <${Loaded} read=${timeline}>
      ${({ events, more }) => html`
        <div class="card timeline">
          ${events.length === 0 && html`<${Empty}>No event matches.<//>`}
          ${[...Map.groupBy(events, ({ at }) => day(at))].map(
            ([date, some]) => html`
              <section key=${date}>
                <h2>${date}</h2>
                <ol class="rows">
                  ${some.map((event) => html`<${Event} key=${event.n} event=${event} />`)}
                </ol>
              </section>
            `,
          )}
        </div>
        <nav class="pager" aria-label="Pages">
          ${before && html`<button onClick=${() => setFilters(resets)}>Newest</button>`}
          ${more && html`<a class="button" href=${hrefWith({ before: events.at(-1).n })}>Older</a>`}
        </nav>
      `}
    <//>
  `;
}

function Event({ event }) {
  const [isOpen, setOpen] = useState(false);
  return html`
    <li class="event">
      <time class="muted" datetime=${event.at}>${clock(event.at)}</time>
      <span class="line">
        <${Agent} name=${event.by} />
        ${event.verified &&
        html`
          <span role="img" aria-label="Verified by a token" title="Verified by a token">
            <${Icon} name="shield" />
          </span>
        `}
      </span>
      <p class=${isOpen ? "" : "clip"}>${sentence(event)}</p>
      <button class="plain" aria-expanded=${isOpen} data-row onClick=${() => setOpen(!isOpen)}>
        #${number(event.n)}
      </button>
      ${isOpen &&
      html`
        <div class="stack tight data">
          <pre>${event.type} ${JSON.stringify(event.data, null, 2)}</pre>
          <a href=${hrefTo("audit/replay", { n: event.n })}>The workspace as it stood then</a>
        </div>
      `}
    </li>
  `;
}

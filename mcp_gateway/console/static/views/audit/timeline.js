// The events, newest first, by filter.
import { html, useState } from "../../core/dom.js";
import { clock, day, number } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { hrefTo, hrefWith, route, setFilters } from "../../core/route.js";
import { sentence } from "../../parts/events.js";
import { Icon } from "../../parts/icons.js";
import { ChoiceFilter, DateFilter, PAGE, TextFilter, labelled } from "../../parts/navigation.js";
import { Loaded } from "../../parts/outcomes.js";
import { AgentLink, Empty } from "../../parts/widgets.js";
import { Chain } from "./chain.js";

// Each is the first words of its events' types.
const FAMILIES = {
  "memory,record": "Memories",
  "task,lease,comment,workflow,nodes": "Tasks",
  "topic,claim": "Claims",
  "ballot,vote,voters": "Ballots",
};
const PERIODS = {
  "": "Any time",
  "1h": "Last hour",
  "1d": "Last day",
  "7d": "Last week",
  "30d": "Last 30 days",
};

/** The days are this browser's, as are the headings'. A day that is none is the gateway's to refuse. */
const localTime = (text) => new Date(text).toJSON() ?? text;

export function Timeline() {
  const { q, id, by, types, since, from, to, before } = route.value.params;
  const timeline = useRead("get_timeline", {
    words: q,
    id,
    by,
    types: types?.split(","),
    since: from ? localTime(`${from}T00:00`) : since,
    until: to && localTime(`${to}T23:59:59.999`),
    before,
    limit: PAGE,
  });
  const eventTypes = useRead("list_event_types", {}, { live: false }).data?.types;
  const resets = { before: "" };
  const noDays = { ...resets, from: "", to: "" };
  return html`
    <${Chain} />
    <div class="filters">
      <${TextFilter} name="q" label="Words in the event" isSearch resets=${resets} />
      <${TextFilter} name="id" label="Id or topic" resets=${resets} />
      <${TextFilter} name="by" label="Agent" resets=${resets} />
      <${ChoiceFilter}
        name="types"
        label="Type of event"
        choices=${{ "": "All events", ...FAMILIES, ...labelled(eventTypes ?? []) }}
        resets=${resets}
      />
    </div>
    <div class="filters">
      <${ChoiceFilter} name="since" label="Period" choices=${PERIODS} resets=${noDays} />
      <${DateFilter} name="from" label="From" resets=${{ ...resets, since: "" }} />
      <${DateFilter} name="to" label="To" resets=${{ ...resets, since: "" }} />
    </div>
    <${Loaded} read=${timeline} keep>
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
        <${AgentLink} name=${event.by} />
        ${
          event.verified &&
          html`
          <span role="img" aria-label="Verified by a token" title="Verified by a token">
            <${Icon} name="shield" />
          </span>
        `
        }
      </span>
      <p>${sentence(event)}</p>
      <button class="plain" aria-expanded=${isOpen} data-row onClick=${() => setOpen(!isOpen)}>
        #${number(event.n)}
      </button>
      ${
        isOpen &&
        html`
        <div class="stack tight data">
          <pre>${event.type} ${JSON.stringify(event.data, null, 2)}</pre>
          <a href=${hrefTo("audit/replay", { n: event.n })}>The workspace as it stood then</a>
        </div>
      `
      }
    </li>
  `;
}

// The workspace as it stood. The slider steps by events, so a busy minute is as easy to reach as a quiet month.
import { pulse, useRead } from "../core/api.js";
import { html, useRef, useState } from "../core/dom.js";
import { moment, number } from "../core/format.js";
import { recordHref, route, setFilters, taskHref } from "../core/route.js";
import { sentence } from "../parts/events.js";
import { withCode } from "../parts/markdown.js";
import { Agent, Badge, Card, Empty, Kind, Loaded } from "../parts/widgets.js";

const DRAG_MILLISECONDS = 120;

export function Replay() {
  const { events } = pulse.value;
  const { at, n: given } = route.value.params;
  const [latest, setLatest] = useState(events); // The past keeps still while the log grows.
  const n = Number(given) || latest;
  const [dragged, setDragged] = useState(null);
  const timer = useRef();
  const last = useRead("get_timeline", at ? { until: at, limit: 1 } : { before: n + 1, limit: 1 }, {
    live: false,
  });
  const event = last.data?.events[0];
  const time = Number.isNaN(Date.parse(at)) ? event?.at : at;
  const state = useRead(time && "get_state_at", at ? { at: time, limit: 25 } : { n: event?.n, limit: 25 }, { live: false });

  function slide({ target: { value } }) {
    setDragged(value);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      if (route.value.tab === "replay") setFilters({ n: value, at: "" });
      setDragged(null);
    }, DRAG_MILLISECONDS);
  }
  const pick = ({ target: { value } }) => value && setFilters({ at: new Date(value).toISOString(), n: "" });
  function toLatest() {
    setLatest(events);
    setFilters({ n: "", at: "" });
  }

  if (!events) return html`<div class="card"><${Empty}>Nothing has happened here yet.<//></div>`;
  return html`
    <div class="card padded stack slider">
      <div class="line wrap">
        <h2 class="grow">${time ? moment(time) : "At the start"}</h2>
        <input type="datetime-local" step="1" aria-label="Go to a time" onChange=${pick} />
        <button disabled=${!at && n === events} onClick=${toLatest}>Now</button>
      </div>
      <input
        type="range"
        aria-label="Event"
        min="1"
        max=${events}
        value=${dragged ?? (at ? (event?.n ?? 1) : n)}
        onInput=${slide}
      />
      <p class="muted clip">
        ${event
          ? html`
              After event ${number(event.n)} of ${number(events)}:
              <bdi>${event.by}</bdi>
              ${sentence(event)}
            `
          : "Before the first event"}
      </p>
    </div>
    ${last.error
      ? html`<${Loaded} read=${last} />`
      : time &&
        html`
          <${Loaded} read=${state}>
            ${(data) => html`<${Past} ...${data} />`}
          <//>
        `}
  `;
}

function Past({ rules, memories, claims, tasks, ballots, counts }) {
  const list = (title, total, items, row) => html`
    <${Card}
      title=${title}
      total=${total}
      aside=${total > items.length &&
      html`<span class="muted">the ${items.length} last changed</span>`}
    >
      ${items.length
        ? html`
            <ul class="rows">
              ${items.map((item) => html`<li>${row(item)}</li>`)}
            </ul>
          `
        : html`<${Empty}>None.<//>`}
    <//>
  `;
  const memory = ({ id, type, title, content, status, version }) => html`
    <div class="line">
      <${Kind} of=${type}>${""}<//>
      <a class="title grow clip" href=${recordHref(id)}>${withCode(title)}</a>
      ${status !== "current" && html`<${Badge} of=${status} />`}
      <span class="muted">${type} · v${version}</span>
    </div>
    ${content !== title &&
    html`
      <details class="then">
        <summary class="clip">${content.slice(0, 200)}</summary>
        <div class="difference">${content}</div>
      </details>
    `}
  `;
  const task = ({ id, title, status }) => html`
    <div class="line">
      <a class="title grow clip" href=${taskHref(id)}>${title}</a>
      <${Badge} of=${status} />
    </div>
  `;
  const claim = ({ topic_name, holder }) => html`
    <div class="line">
      <span class="grow"><code>${topic_name}</code></span>
      <${Agent} name=${holder} />
    </div>
  `;
  const ballot = ({ title, approve, reject }) => html`
    <div class="line">
      <span class="grow clip">${title}</span>
      <span class="muted">${approve} for, ${reject} against</span>
    </div>
  `;
  return html`
    <div class="columns">
      <div class="stack">
        ${list("Rules in force", counts.rules, rules, memory)}${list(
          "Memories",
          counts.memories,
          memories,
          memory,
        )}
      </div>
      <div class="stack">
        ${list("Claims", counts.claims, claims, claim)}${list(
          "Open ballots",
          counts.ballots,
          ballots,
          ballot,
        )}${list("Tasks", counts.tasks, tasks, task)}
      </div>
    </div>
  `;
}

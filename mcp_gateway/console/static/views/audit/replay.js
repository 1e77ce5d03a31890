// The workspace as it stood. The slider steps by events, so a busy minute is as near as a quiet month.
import { html, useRef, useState } from "../../core/dom.js";
import { moment, number } from "../../core/format.js";
import { pulse, useRead } from "../../core/live.js";
import { route, setFilters } from "../../core/route.js";
import { sentence } from "../../parts/events.js";
import { Loaded } from "../../parts/outcomes.js";
import { Empty } from "../../parts/widgets.js";
import { Past } from "./past.js";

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
  const isTime = !Number.isNaN(Date.parse(at));
  const time = isTime ? at : event?.at;
  const when = isTime ? { at } : { n: event?.n ?? Math.min(n, events) };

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
        <h2 class="grow">${time ? moment(time) : last.data ? "At the start" : "…"}</h2>
        <input type="datetime-local" step="1" aria-label="Go to a time" onChange=${pick} />
        <button disabled=${!at && n === events} onClick=${toLatest}>Now</button>
      </div>
      <input
        type="range"
        aria-label="Event"
        min="1"
        max=${events}
        value=${dragged ?? (at ? ((last.data ?? last.earlier)?.events[0]?.n ?? 1) : n)}
        onInput=${slide}
      />
      <p class="muted clip">
        ${
          event
            ? html`
              After event ${number(event.n)} of ${number(events)}:
              <bdi>${event.by}</bdi>
              ${sentence(event, { isLinked: false })}
            `
            : last.data
              ? "Before the first event"
              : "…"
        }
      </p>
    </div>
    <${Loaded} read=${last}>
      ${() => html`<${Past} key=${`${at} ${n}`} when=${when} />`}
    <//>
  `;
}

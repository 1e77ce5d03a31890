// What waits for the owner, and who is doing what.
import { html } from "../../core/dom.js";
import { count, number } from "../../core/format.js";
import { pulse, together, useRead } from "../../core/live.js";
import { hrefTo } from "../../core/route.js";
import { sentence } from "../../parts/events.js";
import { Loaded } from "../../parts/outcomes.js";
import { Ago, Avatar, Card, Empty, Heading } from "../../parts/widgets.js";
import { AgentsCard, useAgents } from "../agents/agents.js";
import { Ballot } from "./ballots.js";
import { Board } from "./board.js";
import { Claims, Conflicts } from "./claims.js";
import { Concerns, isAbout } from "./concerns.js";

const BOARD_TOKENS = 40_000;

export function Now() {
  const board = useRead("get_board", { max_tokens: BOARD_TOKENS });
  const attention = useRead("get_attention");
  const agents = useAgents();
  const status = useRead("get_status", { max_tokens: BOARD_TOKENS });
  return html`
    <${Heading} title="Now" about="What waits for you, and who is doing what." />
    <${Loaded} read=${together(status, attention)}>
      ${([waiting, { ballots }]) => html`<${Concerns} status=${waiting} ballots=${ballots} />`}
    <//>
    <${Figures} agents=${agents.data?.agents ?? []} />
    <div class="columns">
      <div class="stack">
        <${Conflicts} conflicts=${attention.data?.conflicts ?? []} />
        ${attention.data && html`<${OpenBallots} ballots=${attention.data.ballots} status=${status} />`}
        <${Loaded} read=${board}>
          ${({ claims, posts, more }) => html`
            <${Claims} claims=${claims} />
            <${Board} posts=${posts} />
            ${more && html`<p class="muted">There is more than fits here. Audit has the rest.</p>`}
          `}
        <//>
      </div>
      <div class="stack">
        <${AgentsCard} listing=${agents} />
        <${Activity} />
      </div>
    </div>
  `;
}

/** Less those that wait for the owner, which are above. */
function OpenBallots({ ballots, status }) {
  if (!status.data && !status.error) return null;
  const left = ballots.filter((ballot) => !status.data?.items.some((concern) => isAbout(concern, ballot)));
  return html`
    <${Card} title="Open ballots" total=${left.length}>
      ${left.length === 0 && html`<${Empty}>Nothing ${ballots.length ? "else " : ""}is up for a vote.<//>`}
      <ul class="rows">
        ${left.map((ballot) => html`<${Ballot} key=${`${ballot.workspace} ${ballot.n}`} ballot=${ballot} />`)}
      </ul>
    <//>
  `;
}

function Figures({ agents }) {
  const { counts, events } = pulse.value;
  const figures = [
    ["Memories in force", counts.memories, "memory", count(counts.decisions, "decision")],
    ["Marked stale", counts.stale, "memory/review", "see the review"],
    ["In progress", counts.tasks.in_progress ?? 0, "work", `${number(counts.tasks.pending ?? 0)} pending`],
    ["Events", events, "audit", `${count(agents.length, "agent")} today`],
  ];
  return html`
    <div class="figures">
      ${figures.map(
        ([label, value, path, detail]) => html`
          <a class="card" href=${hrefTo(path)}>
            <span>${label}</span>
            <strong>${number(value)}</strong>
            <span>${detail}</span>
          </a>
        `,
      )}
    </div>
  `;
}

function Activity() {
  const timeline = useRead("get_timeline", { limit: 12 });
  return html`
    <${Card} title="Activity" aside=${html`<a href=${hrefTo("audit")}>All events</a>`}>
      <${Loaded} read=${timeline}>
        ${({ events }) => html`
          <ul class="activity">
            ${events.map(
              (event) => html`
                <li class="entry" key=${event.n}>
                  <${Avatar} name=${event.by} />
                  <p class="grow">
                    <bdi class="title">${event.by}</bdi>
                    ${sentence(event)}
                  </p>
                  <span class="muted"><${Ago} at=${event.at} /></span>
                </li>
              `,
            )}
          </ul>
        `}
      <//>
    <//>
  `;
}

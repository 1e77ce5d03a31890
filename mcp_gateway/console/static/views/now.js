// Who is doing what, and what waits for the owner.
import { act, myName, pulse, useRead, write } from "../core/api.js";
import { html } from "../core/dom.js";
import { capital, count, number } from "../core/format.js";
import { hrefTo, recordHref, taskHref } from "../core/route.js";
import { Changes } from "../parts/diff.js";
import { sentence } from "../parts/events.js";
import { Icon } from "../parts/icons.js";
import { Markdown, withCode } from "../parts/markdown.js";
import {
  Agent,
  Ago,
  Avatar,
  Badge,
  Button,
  Card,
  Empty,
  Form,
  Heading,
  IconButton,
  IfWriter,
  Loaded,
  TimeLeft,
  Warnings,
  options,
  toneOf,
  useNow,
} from "../parts/widgets.js";

const ACTIVE_MILLISECONDS = 15 * 60_000;
const BOARD_TOKENS = 40_000;

export function Now() {
  const board = useRead("get_board", { max_tokens: BOARD_TOKENS });
  const attention = useRead("get_attention").data;
  const working =
    useRead("get_tasks", { status: "in_progress", limit: 200, max_tokens: BOARD_TOKENS }).data?.tasks ?? [];
  return html`
    <${Heading} title="Now" about="Who is doing what, and what waits for you." />
    <${Loaded} read=${board}>
      ${({ agents, claims, posts, ...rest }) => html`
        <${Figures} agents=${agents} />
        <${Warnings} of=${rest} />
        <div class="columns">
          <div class="stack">
            ${attention &&
            html`
              <${Conflicts} conflicts=${attention.conflicts} />
              <${Ballots} ballots=${attention.ballots} />
            `}
            <${Claims} claims=${claims} />
            <${Board} posts=${posts} />
          </div>
          <div class="stack">
            <${Agents} agents=${agents} working=${working} claims=${claims} />
            <${Activity} />
          </div>
        </div>
      `}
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

const Conflicts = ({ conflicts }) =>
  conflicts.length > 0 &&
  html`
    <section class="stack" aria-label="Conflicts">
      ${conflicts.map(
        ({ agents: [one, other], files, at }) => html`
          <div class="note red conflict">
            <${Icon} name="warning" />
            <div>
              <strong>Conflict:</strong>
              <bdi>${one}</bdi>
              and
              <bdi>${other}</bdi>
              are both on
              ${files.slice(0, 5).map(
                (file) => html`<code>${file}</code>`,
              )}${files.length > 5 && `and ${files.length - 5} more`}
            </div>
            <${Ago} at=${at} />
          </div>
        `,
      )}
    </section>
  `;

const Ballots = ({ ballots }) => html`
  <${Card} title="Open ballots" total=${pulse.value.counts.ballots}>
    ${ballots.length
      ? html`
          <ul class="rows">
            ${ballots.map((ballot) => html`<${Ballot} key=${ballot.memory_id} ballot=${ballot} />`)}
          </ul>
        `
      : html`<${Empty}>Nothing is up for a vote.<//>`}
  <//>
`;

function Ballot({ ballot }) {
  const { memory_id, type, title, content, changes, verdicts } = ballot;
  const votes = Object.entries(verdicts);
  const approvals = votes.filter(([, verdict]) => verdict === "approve").length;
  const vote = (verdict) => act("vote", { memory_id, verdict }, `Your vote is in, as ${myName()}.`);
  return html`
    <li class="ballot">
      <div class="line">
        <${Badge} of=${type} />
        <a class="title grow" href=${recordHref(memory_id)} data-row>${withCode(title)}</a>
        <span class="muted"><${TimeLeft} until=${ballot.closes_at} /></span>
      </div>
      ${Object.keys(changes).length
        ? html`
            <${Changes} before=${{ type, title, content }} after=${{ type, title, content, ...changes }} />
          `
        : content !== title &&
          html`<${Markdown} text=${content} />`}
      <p class="muted">
        Opened by
        <bdi>${ballot.opened_by}</bdi>
        ${ballot.reason && `· ${ballot.reason}`}
      </p>
      <div class="line wrap">
        <div class="chips grow">
          <strong>${approvals} of ${ballot.needed} needed</strong>
          ${votes.map(
            ([name, verdict]) => html`
              <${Badge} of=${verdict}>
                <bdi>${name}</bdi>
                ${verdict}s
              <//>
            `,
          )}
          ${ballot.waiting_for.length > 0 &&
          html`<span class="muted">${ballot.waiting_for.length} to vote</span>`}
        </div>
        <${IfWriter}>
          <div class="actions">
            ${["approve", "reject", "abstain"].map(
              (verdict) => html`
                <${Button}
                  class=${verdict === "approve" ? "primary" : ""}
                  aria-pressed=${verdicts[myName()] === verdict}
                  onClick=${() => vote(verdict)}
                >
                  ${capital(verdict)}
                <//>
              `,
            )}
          </div>
        <//>
      </div>
    </li>
  `;
}

function Claims({ claims }) {
  const time = useNow();
  const share = ({ since, expires_at }) =>
    (Date.parse(expires_at) - time) / (Date.parse(expires_at) - Date.parse(since));
  const release = ({ topic_name, holder }) =>
    confirm(`Take ${topic_name} away from ${holder}?`) &&
    act("release_topic", { topic_name, force: true }, `Released. ${holder} has been told.`);
  return html`
    <${Card} title="Claims" total=${claims.length}>
      ${claims.length === 0 && html`<${Empty}>No topic is held.<//>`}
      <ul class="rows">
        ${claims.map(
          (claim) => html`
            <li class="claim" key=${claim.topic_name}>
              <div class="grow clip">
                <code>${claim.topic_name}</code>
                <span class="muted">${claim.reason}</span>
              </div>
              <${Agent} name=${claim.holder} />
              <div class="lease muted">
                <${TimeLeft} until=${claim.expires_at} />
                <progress aria-hidden="true" value=${share(claim) || 0}></progress>
              </div>
              <${IfWriter}>
                <${IconButton}
                  icon="close"
                  label=${`Release ${claim.topic_name}`}
                  onClick=${() => release(claim)}
                />
              <//>
            </li>
          `,
        )}
      </ul>
    <//>
  `;
}

function Board({ posts }) {
  const send = (fields, form) => write("post_to_board", fields).then(() => form.reset());
  return html`
    <${Card} title="Board" total=${posts.length}>
      <${IfWriter}>
        <${Form} class="inline-form padded" onSubmit=${send}>
          <select name="kind" aria-label="Kind of post">
            ${options(["note", "todo", "finding", "decision"])}
          </select>
          <input name="text" aria-label="Tell the fleet" placeholder="Tell the fleet" required />
          <button>Post</button>
        <//>
      <//>
      ${posts.length === 0 && html`<${Empty}>Nothing was posted in the last day.<//>`}
      <ul class="rows">
        ${posts.map(
          (post) => html`
            <li class="entry" key=${post.id}>
              <${Avatar} name=${post.agent} />
              <div class="grow">
                <div class="line">
                  <bdi class="title">${post.agent}</bdi>
                  <${Badge} of=${post.kind} />
                  <span class="muted"><${Ago} at=${post.at} /></span>
                </div>
                <p class="user-text">
                  ${withCode(post.text)}
                  ${post.files.map((file) => html`<code>${file}</code>`)}
                </p>
              </div>
              <${IfWriter}>
                <${IconButton}
                  icon="check"
                  label="Close this post"
                  onClick=${() => act("post_to_board", { close: post.id }, "Closed.")}
                />
              <//>
            </li>
          `,
        )}
      </ul>
    <//>
  `;
}

function Agents({ agents, working, claims }) {
  const time = useNow();
  const isActive = (agent) => time - Date.parse(agent.last_seen_at) < ACTIVE_MILLISECONDS;
  // By name, so that the rows keep still while their agents work.
  const inOrder = agents.toSorted(
    (one, other) => isActive(other) - isActive(one) || one.name.localeCompare(other.name),
  );
  function doing({ name }) {
    const task = working.find(({ assignee }) => assignee === name);
    const claim = claims.find(({ holder }) => holder === name);
    return task
      ? html`<a href=${taskHref(task.id)}>${task.title}</a>`
      : claim
        ? `Holds ${claim.topic_name}`
        : "No task in hand";
  }
  return html`
    <${Card} title="Agents" total=${agents.length}>
      ${agents.length === 0 && html`<${Empty}>No agent has been here in the last day.<//>`}
      <ul class="rows">
        ${inOrder.map(
          (agent) => html`
            <li class="line" key=${agent.name}>
              <a class="title agent-name" href=${hrefTo("audit", { by: agent.name })}>
                <${Agent} name=${agent.name} />
              </a>
              <span class="grow clip muted">${doing(agent)}</span>
              <span class="kind ${toneOf(isActive(agent) ? "current" : "")}">
                <${Ago} at=${agent.last_seen_at} />
              </span>
            </li>
          `,
        )}
      </ul>
    <//>
  `;
}

function Activity() {
  const timeline = useRead("get_timeline", { limit: 12 });
  return html`
    <${Card}
      title="Activity"
      aside=${html`<a href=${hrefTo("audit")}>All events</a>`}
    >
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

// The agents: who is at work, on which branch, and who has ended.
import { html } from "../../core/dom.js";
import { number } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { agentHref, hrefTo, route, taskHref } from "../../core/route.js";
import { ChoiceFilter } from "../../parts/navigation.js";
import { Loaded } from "../../parts/outcomes.js";
import { Agent, Card, Empty, Heading } from "../../parts/widgets.js";
import { AgentPage, Presence } from "./agent.js";

const AGENTS_MAX = 200;
const AGENTS_TOKENS = 100_000;
const ENDED_ON_NOW = 3;

export const Agents = () =>
  route.value.params.name
    ? html`<${AgentPage} key=${route.value.params.name} name=${route.value.params.name} />`
    : html`<${Directory} />`;

export const useAgents = (args = {}) =>
  useRead("list_agents", { ...args, limit: AGENTS_MAX, max_tokens: AGENTS_TOKENS });

/** The live ones by name, so that their rows keep still while they work. The last to end comes first. */
function liveAndEnded(agents) {
  const { live = [], ended = [] } = Object.groupBy(agents, ({ status }) =>
    status === "ended" ? status : "live",
  );
  const isUnannounced = ({ status }) => status === "unannounced";
  live.sort((one, other) => isUnannounced(one) - isUnannounced(other) || one.name.localeCompare(other.name));
  return { live, ended };
}

function Directory() {
  const listing = useAgents({ all: route.value.params.all });
  return html`
    <${Heading} title="Agents" about="Who is at work and where. Open one to see what it was shown and did.">
      <${ChoiceFilter} name="all" label="Period" choices=${{ "": "The last day", true: "All time" }} />
    <//>
    <${Loaded} read=${listing}>
      ${({ agents, more }) => {
        const { live, ended } = liveAndEnded(agents);
        return html`
          <${Card} title="Live" total=${live.length}>
            <${AgentRows} agents=${live} otherwise="No agent is here just now." />
          <//>
          <${Card} title="Ended" total=${ended.length}>
            <${AgentRows} agents=${ended} otherwise="No agent has ended in this time." />
          <//>
          ${more && html`<p class="muted">These are the ${number(agents.length)} last heard from.</p>`}
        `;
      }}
    <//>
  `;
}

/** For Now: every live agent, and the last few to end. */
export function AgentsCard({ listing }) {
  const { live, ended } = liveAndEnded(listing.data?.agents ?? []);
  const agents = [...live, ...ended.slice(0, ENDED_ON_NOW)];
  return html`
    <${Card} title="Agents" total=${live.length} aside=${html`<a href=${hrefTo("agents")}>All agents</a>`}>
      <${Loaded} read=${listing}>
        ${() => html`<${AgentRows} agents=${agents} otherwise="No agent has been here in the last day." />`}
      <//>
    <//>
  `;
}

const AgentRows = ({ agents, otherwise }) =>
  agents.length
    ? html`
        <ul class="rows">
          ${agents.map((agent) => html`<${AgentRow} key=${agent.name} agent=${agent} />`)}
        </ul>
      `
    : html`<${Empty}>${otherwise}<//>`;

function AgentRow({ agent }) {
  const [[task], [topic], [file]] = [agent.tasks, agent.claims, agent.editing];
  const doing = task
    ? html`<a href=${taskHref(task.id)}>${task.title}</a>`
    : (topic && `Holds ${topic}`) || (file && `Edits ${file}`);
  return html`
    <li class="agent-row">
      <a class="title agent-link" href=${agentHref(agent.name)} data-row><${Agent} name=${agent.name} /></a>
      <${Presence} agent=${agent} />
      ${
        (agent.role || agent.branch) &&
        html`
        <p class="muted">
          ${agent.role && `@${agent.role}`}
          ${agent.branch && html`<code title="Its branch">${agent.branch}</code>`}
        </p>
      `
      }
      ${doing && html`<p class="muted">${doing}</p>`}
    </li>
  `;
}

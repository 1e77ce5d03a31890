// One agent's page: where it works, what it holds, and a box to message it.
import { html } from "../../core/dom.js";
import { moment } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { hrefTo, taskHref } from "../../core/route.js";
import { IfWriter } from "../../parts/forms.js";
import { MessageForm } from "../../parts/message.js";
import { Loaded } from "../../parts/outcomes.js";
import { AgentLink, Ago, Card, Empty, FactList, Heading, Kind } from "../../parts/widgets.js";
import { Story } from "./story.js";

export function AgentPage({ name }) {
  const listing = useRead("list_agents", { name });
  return html`
    <${Heading} title=${name} about="What this agent was shown, and what it then did.">
      <a class="button" href=${hrefTo("agents")}>All agents</a>
    <//>
    <div class="columns side-first">
      <${Story} name=${name} />
      <div class="stack">
        <${Card} title="Just now">
          <${Loaded} read=${listing}>
            ${({ agents: [agent] }) =>
              agent
                ? html`<div class="padded"><${Whereabouts} agent=${agent} /></div>`
                : html`<${Empty}>No agent of this name has been in this workspace.<//>`}
          <//>
        <//>
        <${IfWriter}>
          <${Card} title="Message">
            <div class="padded"><${MessageForm} to=${name} label=${`Message to ${name}`} /></div>
          <//>
        <//>
      </div>
    </div>
  `;
}

/** An agent that announces no start has no known state, only a time when it was last seen. */
export function Presence({ agent: { status, silent, last_heard_at, ended_at } }) {
  const state = silent ? "silent" : status === "unannounced" ? "seen" : status;
  const at = (status === "ended" && ended_at) || last_heard_at;
  return html`<${Kind} of=${state}><span>${state} · <${Ago} at=${at} /></span><//>`;
}

function Whereabouts({ agent }) {
  const code = (...texts) => texts.some(Boolean) && texts.map((text) => text && html`<code>${text}</code>`);
  const listed = (items, show) => items?.length > 0 && items.map(show);
  const facts = [
    ["State", html`<${Presence} agent=${agent} />`],
    ["Role", agent.role && `@${agent.role}`],
    ["Client", agent.client],
    ["Host", agent.host],
    ["Branch", code(agent.branch, agent.commit?.slice(0, 10))],
    ["Worktree", code(agent.worktree)],
    ["Started", agent.started_at && moment(agent.started_at)],
    ["Part of", listed(agent.belongs_to, (name) => html`<${AgentLink} name=${name} />`)],
    ["Works on", listed(agent.tasks, ({ id, title }) => html`<a href=${taskHref(id)}>${title}</a>`)],
    ["Holds", code(...agent.claims)],
    ["Edits", code(...agent.editing)],
  ];
  return html`<${FactList} facts=${facts} />`;
}

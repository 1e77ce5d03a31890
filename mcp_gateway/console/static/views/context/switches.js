// The workspace's settings.
import { html, useState } from "../../core/dom.js";
import { quoted } from "../../core/format.js";
import { pulse, useRead } from "../../core/live.js";
import { isAdmin } from "../../core/rights.js";
import { act } from "../../core/writes.js";
import { Button } from "../../parts/forms.js";
import { Loaded } from "../../parts/outcomes.js";
import { Card } from "../../parts/widgets.js";

const SWITCHES = [
  {
    name: "context_pack",
    label: "Give agents the context pack",
    about: "The brain's summary of the project, and the decisions that the code has left behind.",
  },
  {
    name: "recall_on_prompt",
    label: "Give hints with each prompt",
    about: "Up to three memories or notes that bear on what the user asks.",
  },
  {
    name: "agents_write_memory",
    label: "Agents may write to memory",
    about: "When this is off, only people add, change and forget memories.",
  },
  {
    name: "owner_approves_rules",
    label: "You approve changes to rules",
    about: "An agent's change to a rule or the profile waits for you, at the top of Now.",
  },
  {
    name: "rule_ballots",
    label: "Rules take a ballot",
    about: "A change to a rule waits for the votes of agents with tokens of their own.",
    obstacle: () => !pulse.value.has_agent_tokens && "No agent has a token, so no one could vote.",
  },
];

export function Switches() {
  const aside = !isAdmin() && html`<span class="muted">An admin's token changes these</span>`;
  // A change shows from its own reply, until a read that began after it has answered.
  const [saved, setSaved] = useState({ round: 0 });
  const { data, error } = useRead("get_settings", {}, { round: saved.round });
  const onSaved = (result) => setSaved(({ round }) => ({ round: round + 1, result }));
  return html`
    <${Card} title="Switches" aside=${aside}>
      <${Loaded} read=${{ data: data ?? saved.result, error }}>
        ${({ settings }) => html`
          <ul class="rows">
            ${SWITCHES.map(
              (setting) => html`
                <${Switch} isOn=${settings[setting.name]} onSaved=${onSaved} ...${setting} />
              `,
            )}
          </ul>
        `}
      <//>
    <//>
  `;
}

/** One with an obstacle can still be turned off. */
function Switch({ name, label, about, obstacle, isOn, onSaved }) {
  const why = obstacle?.();
  async function flip() {
    const say = ({ settings }) => `${quoted(label)} is ${settings[name] ? "on" : "off"}.`;
    const result = await act("change_settings", { [name]: !isOn }, say);
    if (result) onSaved(result);
  }
  return html`
    <li class="line">
      <div class="grow">
        <label class="title" for=${name}>${label}</label>
        <p class="muted">${about} ${why && html`<strong>${why}</strong>`}</p>
      </div>
      <${Button}
        id=${name}
        role="switch"
        aria-checked=${isOn}
        disabled=${!isAdmin() || Boolean(why && !isOn)}
        onClick=${flip}
      />
    </li>
  `;
}

// What a new agent is given, and the switches that govern it.
import { act, pulse, useRead } from "../core/api.js";
import { html } from "../core/dom.js";
import { number } from "../core/format.js";
import { route } from "../core/route.js";
import { withMentions } from "../parts/markdown.js";
import { Card, Heading, Loaded, Note, Tabs, TextFilter, Warnings, currentTab } from "../parts/widgets.js";

const HOOK_BYTES_MAX = 9500;
const BYTES_PER_TOKEN = 4;
const BRIEFED =
  "You are briefed, so skip the opening get_context, get_delta and get_inbox. News will come to you.";
const SWITCHES = [
  [
    "context_pack",
    "Give agents the context pack",
    "The brain's summary of the project, and the decisions that the code has left behind.",
  ],
  [
    "recall_on_prompt",
    "Give hints with each prompt",
    "Up to three memories or notes that bear on what the user asks.",
  ],
  [
    "agents_write_memory",
    "Agents may write to memory",
    "When this is off, only people add, change and forget memories.",
  ],
  [
    "rule_ballots",
    "Rules take a ballot",
    "A change to a rule waits for the votes of agents with tokens of their own.",
  ],
];
const TABS = {
  "": { title: "At the start of a session", Tab: AtStart },
  tool: { title: "From get_context", Tab: FromTool },
};

const bytesOf = (text) => new TextEncoder().encode(text).length;

export const ContextPack = () => html`
  <${Heading} title="Context pack" about="Exactly what a new agent is given before it does anything." />
  <${Tabs} tabs=${TABS} />
  <${currentTab(TABS).Tab} />
`;

/** The parts of the start hook's text. A test holds this to `fleetlog.hooks.introduction.opening_text`. */
function openingParts({ workspace, rules, profile, introduction, pack, settings }) {
  const whole = ({ id, title, content }) =>
    `- [${id}] ${content.includes(title.replace(/[….]+$/, "")) ? content : `${title}: ${content}`}`;
  const standing = [...rules, ...profile].map(whole);
  const heading = standing.length ? ["Rules and standing preferences:"] : [];
  return [
    { name: "Greeting", tone: "grey", text: `You are in the fleetlog workspace ${workspace}. ${BRIEFED}` },
    { name: "Rules and preferences", tone: "red", text: [...heading, ...standing].join("\n") },
    { name: "Memories and open threads", tone: "teal", text: introduction },
    { name: "Context pack", tone: "blue", text: settings.context_pack ? pack : "" },
  ].filter(({ text }) => text);
}

const lines = (text) =>
  text.split("\n").map((line) => html`<span>${withMentions(line, ({ written }) => written)}</span>`);

function AtStart() {
  return html`
    <${Loaded} read=${useRead("get_introduction")}>
      ${(given) => {
        const parts = openingParts(given);
        const bytes = bytesOf(parts.map(({ text }) => text).join("\n\n"));
        return html`
          <div class="columns side-first">
            <div class="stack">
              ${bytes > HOOK_BYTES_MAX &&
              html`
                <${Note}>
                  This passes the ${number(HOOK_BYTES_MAX)} bytes that a start hook may give. The hook cuts
                  it, lists the rules by title if they still do not fit, and sends the agent to
                  <code>get_context</code>
                  for them.
                <//>
              `}
              <${Card} title="The start hook's text">
                <div class="given">
                  ${parts.map(({ tone, text }) => html`<pre class=${tone}>${lines(text)}</pre>`)}
                </div>
              <//>
              ${given.pack &&
              !given.settings.context_pack &&
              html`
                <${Card} title="The context pack, which is switched off">
                  <div class="withheld"><pre>${given.pack}</pre></div>
                <//>
              `}
            </div>
            <div class="stack">
              <${Size} bytes=${bytes} parts=${parts} />
              <${Switches} />
            </div>
          </div>
        `;
      }}
    <//>
  `;
}

function FromTool() {
  const context = useRead("get_context", { query: route.value.params.q });
  return html`
    <div class="filters"><${TextFilter} name="q" label="What the agent is about to do" isSearch /></div>
    <${Loaded} read=${context}>
      ${(given) => {
        const tones = { rules: "red", profile: "pink", memories: "teal", handoffs: "violet", pack: "blue" };
        const parts = Object.entries(tones)
          .filter(([name]) => given[name]?.length)
          .map(([name, tone]) => ({
            name: name[0].toUpperCase() + name.slice(1),
            tone,
            text: JSON.stringify(given[name]),
          }));
        return html`
          <div class="columns side-first">
            <div class="stack">
              <${Warnings} of=${given} />
              <${Card} title="The tool's result">
                <div class="given"><pre>${JSON.stringify(given, null, 2)}</pre></div>
              <//>
            </div>
            <div class="stack">
              <${Size} bytes=${bytesOf(JSON.stringify(given))} parts=${parts} />
              <${Switches} />
            </div>
          </div>
        `;
      }}
    <//>
  `;
}

const Size = ({ bytes, parts }) => html`
  <${Card} title="Size">
    <div class="padded stack">
      <p class="size">
        <strong>${number(bytes)}</strong>
        bytes, or about ${number(Math.ceil(bytes / BYTES_PER_TOKEN))} tokens
      </p>
      <div class="shares">
        ${parts.map(
          ({ tone, text }) => html`<span class=${tone} style=${{ flexGrow: bytesOf(text) }}></span>`,
        )}
      </div>
      <div class="stack tight">
        ${parts.map(
          ({ name, tone, text }) => html`
            <div class="line">
              <span class="kind grow ${tone}">${name}</span>
              <span class="muted">${number(bytesOf(text))}</span>
            </div>
          `,
        )}
      </div>
    </div>
  <//>
`;

function Switches() {
  const isAdmin = pulse.value.scope === "admin";
  return html`
    <${Card}
      title="Switches"
      aside=${!isAdmin &&
      html`<span class="muted">An admin's token changes these</span>`}
    >
      <${Loaded} read=${useRead("get_settings")}>
        ${({ settings }) => html`
          <ul class="rows">
            ${SWITCHES.map(
              ([name, label, about]) => html`
                <li class="line">
                  <div class="grow">
                    <label class="title" for=${name}>${label}</label>
                    <p class="muted">${about}</p>
                  </div>
                  <button
                    id=${name}
                    role="switch"
                    aria-checked=${settings[name]}
                    disabled=${!isAdmin}
                    onClick=${() => act("change_settings", { [name]: !settings[name] })}
                  ></button>
                </li>
              `,
            )}
          </ul>
        `}
      <//>
    <//>
  `;
}

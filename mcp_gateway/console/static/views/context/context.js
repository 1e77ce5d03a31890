// What a new agent is given.
import { html } from "../../core/dom.js";
import { capital, number } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { route } from "../../core/route.js";
import { withMentions } from "../../parts/markdown.js";
import { Tabs, TextFilter, currentTab } from "../../parts/navigation.js";
import { Loaded, Warnings } from "../../parts/outcomes.js";
import { Card, Heading, Note } from "../../parts/widgets.js";
import { HOOK_BYTES_MAX, bytesOf, opening, sizeOf } from "./opening.js";
import { Switches } from "./switches.js";

const BYTES_PER_TOKEN = 4;
const TABS = {
  "": { title: "At the start of a session", Tab: AtStart },
  tool: { title: "From get_context", Tab: FromTool },
};

export const ContextPack = () => html`
  <${Heading} title="Context pack" about="Exactly what a new agent is given before it does anything." />
  <${Tabs} tabs=${TABS} />
  <${currentTab(TABS).Tab} />
`;

const lines = (text) =>
  text.split("\n").map((line) => html`<span>${withMentions(line, ({ written }) => written)}</span>`);

function AtStart() {
  return html`
    <${Loaded} read=${useRead("get_introduction")}>
      ${(given) => {
        const { parts, cutting } = opening(given);
        return html`
          <div class="columns side-first">
            <div class="stack">
              ${
                cutting &&
                html`
                <${Note}>
                  A start hook may give only ${number(HOOK_BYTES_MAX)} bytes, so it ${cutting}, as shown here.
                <//>
              `
              }
              <${Card} title="The start hook's text">
                <div class="given">
                  ${parts.map(({ tone, text }) => html`<pre class=${tone}>${lines(text)}</pre>`)}
                </div>
              <//>
              ${
                given.pack &&
                !given.settings.context_pack &&
                html`
                <${Card} title="The context pack, which is switched off">
                  <div class="withheld"><pre>${given.pack}</pre></div>
                <//>
              `
              }
            </div>
            <div class="stack">
              <${Size} bytes=${sizeOf(parts)} parts=${parts} />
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
    <${Loaded} read=${context} keep>
      ${(given) => {
        const tones = { rules: "red", profile: "pink", memories: "teal", handoffs: "violet", pack: "blue" };
        const parts = Object.entries(tones)
          .filter(([name]) => given[name]?.length)
          .map(([name, tone]) => ({
            name: capital(name),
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

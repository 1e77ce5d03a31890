// Who holds which topic, and where two agents are on the same file.
import { html } from "../../core/dom.js";
import { myName } from "../../core/rights.js";
import { act } from "../../core/writes.js";
import { IconButton, IfWriter } from "../../parts/forms.js";
import { Icon } from "../../parts/icons.js";
import { AgentLink, Ago, Card, Empty, TimeLeft, useNow } from "../../parts/widgets.js";

const FILES_SHOWN = 5;

export const Conflicts = ({ conflicts }) =>
  conflicts.length > 0 &&
  html`
    <section class="stack" aria-label="Conflicts">
      ${conflicts.map(
        ({ agents: [one, other], files, at }) => html`
          <div class="note red conflict">
            <${Icon} name="warning" />
            <div>
              <strong>Conflict:</strong> <bdi>${one}</bdi> and <bdi>${other}</bdi> are both on
              ${files.slice(0, FILES_SHOWN).map((file) => [html`<code>${file}</code>`, " "])}
              ${files.length > FILES_SHOWN && `and ${files.length - FILES_SHOWN} more`}
            </div>
            <${Ago} at=${at} />
          </div>
        `,
      )}
    </section>
  `;

export const Claims = ({ claims }) => html`
  <${Card} title="Claims" total=${claims.length}>
    ${claims.length === 0 && html`<${Empty}>No topic is held.<//>`}
    <ul class="rows">
      ${claims.map((claim) => html`<${Claim} key=${claim.topic_name} ...${claim} />`)}
    </ul>
  <//>
`;

function Claim({ topic_name, holder, reason, since, expires_at }) {
  const share = (Date.parse(expires_at) - useNow()) / (Date.parse(expires_at) - Date.parse(since));
  const isMine = holder === myName();
  function say({ released }) {
    if (!released) return `No one held ${topic_name} any more.`;
    return `Released ${topic_name}.${isMine ? "" : ` A message waits in the inbox of ${holder}.`}`;
  }
  const release = () =>
    (isMine || confirm(`Take ${topic_name} away from ${holder}?`)) &&
    act("release_topic", { topic_name, force: true, expected_holder: holder }, say);
  return html`
    <li class="claim">
      <div class="grow stack tight">
        <p><code>${topic_name}</code></p>
        <p class="chips"><${AgentLink} name=${holder} /> <span class="muted">${reason}</span></p>
      </div>
      <div class="lease muted">
        <${TimeLeft} until=${expires_at} />
        <progress aria-hidden="true" value=${share || 0}></progress>
      </div>
      <${IfWriter}><${IconButton} icon="close" label=${`Release ${topic_name}`} onClick=${release} /><//>
    </li>
  `;
}

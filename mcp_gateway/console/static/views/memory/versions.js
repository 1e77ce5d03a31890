// A record's versions, each as a diff against the one before.
import { html, useState } from "../../core/dom.js";
import { useRead } from "../../core/live.js";
import { Changes } from "../../parts/diff.js";
import { withMarks } from "../../parts/markdown.js";
import { Loaded } from "../../parts/outcomes.js";
import { Agent, Ago } from "../../parts/widgets.js";

export function Versions({ memory: { id, workspace, version: latest } }) {
  const [from, setFrom] = useState(null);
  const page = useRead("get_versions", { id, workspace, version: from ?? latest }, { live: false });
  return html`
    <section class="stack" aria-label="Versions">
      <h3>Versions</h3>
      <${Loaded} read=${page}>
        ${({ versions }) => {
          const oldest = versions.at(-1).memory.version;
          // A page's oldest version is only there to diff against. It is shown at the top of the next page.
          return html`
            <ol class="versions">
              ${(oldest > 1 ? versions.slice(0, -1) : versions).map(
                ({ memory: form, reason }, index) => html`
                  <li class="stack tight" key=${form.version}>
                    <div class="line">
                      <strong>v${form.version}</strong>
                      <${Agent} name=${form.updated_by} />
                      <span class="muted"><${Ago} at=${form.updated_at} /></span>
                    </div>
                    ${reason && html`<p class="muted">${withMarks(reason)}</p>`}
                    ${
                      form.version > 1
                        ? html`<${Changes} before=${versions[index + 1].memory} after=${form} />`
                        : html`
                          <details>
                            <summary>The first text</summary>
                            <div class="difference">${form.content}</div>
                          </details>
                        `
                    }
                  </li>
                `,
              )}
            </ol>
            <div class="actions">
              ${from && html`<button onClick=${() => setFrom(null)}>Latest</button>`}
              ${oldest > 1 && html`<button onClick=${() => setFrom(oldest)}>Earlier versions</button>`}
            </div>
          `;
        }}
      <//>
    </section>
  `;
}

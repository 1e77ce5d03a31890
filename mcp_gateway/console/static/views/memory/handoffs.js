// The notes that agents leave for those who come after them.
import { html } from "../../core/dom.js";
import { count } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { recordHref, route } from "../../core/route.js";
import { Markdown, withMarks } from "../../parts/markdown.js";
import { PAGE, Pager } from "../../parts/navigation.js";
import { Loaded } from "../../parts/outcomes.js";
import { Agent, Ago, Card, Empty } from "../../parts/widgets.js";

export function Handoffs() {
  const page = useRead("browse_handoffs", { offset: route.value.params.offset, limit: PAGE });
  const byline = (note) => html`
    <div class="line">
      <span class="title grow"><${Agent} name=${note.agent} /></span>
      <a class="muted" href=${recordHref(note.id)} data-row><${Ago} at=${note.at} /></a>
    </div>
  `;
  const threads = (note) => html`
    <ul class="threads">
      ${note.open_threads.map((thread) => html`<li>${withMarks(thread)}</li>`)}
    </ul>
  `;
  return html`
    <${Loaded} read=${page}>
      ${({ handoffs, open, total }) => html`
        <div class="columns">
          <div class="stack">
            <${Card} title="Notes" total=${total}>
              ${
                total === 0 &&
                html`
                <${Empty}>
                  No agent has called
                  <code>leave_handoff</code>
                  yet.
                <//>
              `
              }
              <ul class="rows">
                ${handoffs.map(
                  (note) => html`
                    <li class="stack tight" key=${note.id}>
                      ${byline(note)}
                      <${Markdown} text=${note.summary} />
                      ${
                        note.open_threads.length > 0 &&
                        html`
                        <details>
                          <summary>Left ${count(note.open_threads.length, "thread")} open</summary>
                          ${threads(note)}
                        </details>
                      `
                      }
                    </li>
                  `,
                )}
              </ul>
            <//>
            <${Pager} total=${total} />
          </div>
          <${Card} title="Still open" total=${open.flatMap((note) => note.open_threads).length}>
            ${open.length === 0 && html`<${Empty}>Nothing is left open.<//>`}
            <ul class="rows">
              ${open.map(
                (note) => html`<li class="stack tight" key=${note.id}>${byline(note)}${threads(note)}</li>`,
              )}
            </ul>
          <//>
        </div>
      `}
    <//>
  `;
}

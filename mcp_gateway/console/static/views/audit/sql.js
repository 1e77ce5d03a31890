// Read-only SQL over the workspace, with the documented queries and a CSV download.
import { html, useState } from "../../core/dom.js";
import { useDraft } from "../../core/drafts.js";
import { cellText, count, csv, isNumber } from "../../core/format.js";
import { read } from "../../core/gateway.js";
import { useRead } from "../../core/live.js";
import { tell, tellFailure } from "../../core/notices.js";
import { route, setFilters } from "../../core/route.js";
import { ofThisTab } from "../../core/storage.js";
import { Button, Form } from "../../parts/forms.js";
import { Loaded } from "../../parts/outcomes.js";
import { Card, Empty } from "../../parts/widgets.js";

const ROWS_SHOWN = 200;
const ROWS_DOWNLOADED = 10_000;
const REPLY_TOKENS = 1_000_000;

const lastQuery = ofThisTab("sql");

export function Sql() {
  const guide = useRead("get_sql_guide", {}, { live: false });
  const { sql = "" } = route.value.params;
  const [runs, setRuns] = useState(0);
  const draft = useDraft("sql", { sql: sql || lastQuery.value });
  function run(query) {
    draft.discard();
    lastQuery.set(query.sql);
    setFilters({ sql: query.sql });
    setRuns(runs + 1);
  }
  return html`
    <div class="columns narrow-side">
      <div class="stack">
        <${Form} class="stack" draft=${draft} onSubmit=${run}>
          <textarea
            ...${draft.bind("sql")}
            class="sql"
            aria-label="SQL"
            rows="7"
            spellcheck=${false}
            required
            placeholder="SELECT type, count(*) FROM events GROUP BY ALL"
          ></textarea>
          <div class="actions">
            <button class="primary">Run</button>
            <span class="muted">
              One read-only DuckDB query.
              <kbd>Ctrl</kbd>
              <kbd>Enter</kbd>
              runs it.
              ${sql && draft.isBegun && html`<strong>The result below is of an earlier text.</strong>`}
            </span>
          </div>
        <//>
        ${sql && html`<${Rows} key=${`${runs} ${sql}`} sql=${sql} />`}
      </div>
      <${Loaded} read=${guide}>
        ${({ queries, tables }) => html`
          <div class="stack">
            <${Card} title="Queries to start from">
              <div class="guide">
                ${queries.map(
                  (query) => html`
                    <button class="plain" data-row onClick=${() => run(query)}>${query.title}</button>
                  `,
                )}
              </div>
            <//>
            <${Card} title="Tables">
              <div class="guide">
                ${tables.map(
                  ({ name, description, columns }) => html`
                    <details>
                      <summary>${name}</summary>
                      <p class="muted">${description}</p>
                      <p class="chips">
                        ${columns.map((column) => html`<code title=${column.type}>${column.name}</code>`)}
                      </p>
                    </details>
                  `,
                )}
              </div>
            <//>
          </div>
        `}
      <//>
    </div>
  `;
}

function Rows({ sql }) {
  const answer = useRead("query_sql", { sql, limit: ROWS_SHOWN, max_tokens: REPLY_TOKENS }, { live: false });
  const aside = html`<${Button} onClick=${() => download(sql).catch(tellFailure)}>Download CSV<//>`;
  const cell = (value) => html`
    <td class=${isNumber(value) ? "number" : ""}>
      ${value === null ? html`<span class="muted">null</span>` : cellText(value)}
    </td>
  `;
  return html`
    <${Loaded} read=${answer}>
      ${({ columns, rows, more }) => html`
        <${Card} title=${`${more ? "The first " : ""}${count(rows.length, "row")}`} aside=${aside}>
          <div class="table" tabindex="0" role="group" aria-label="Result">
            <table>
              <thead>
                <tr>
                  ${columns.map(
                    (name, index) => html`
                      <th scope="col" class=${isNumber(rows[0]?.[index]) ? "number" : ""}>
                        ${name}
                      </th>
                    `,
                  )}
                </tr>
              </thead>
              <tbody>
                ${rows.map((row) => html`<tr>${row.map(cell)}</tr>`)}
              </tbody>
            </table>
          </div>
          ${rows.length === 0 && html`<${Empty}>The query found nothing.<//>`}
        <//>
      `}
    <//>
  `;
}

async function download(sql) {
  const { workspace, columns, rows, more } = await read("query_sql", {
    sql,
    limit: ROWS_DOWNLOADED,
    max_tokens: REPLY_TOKENS,
  });
  const href = URL.createObjectURL(new Blob([csv([columns, ...rows])], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${workspace}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  if (more)
    tell(
      `The file holds only the first ${count(rows.length, "row")}. Go on with ORDER BY and OFFSET.`,
      "amber",
    );
}

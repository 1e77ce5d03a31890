// One run of a workflow, as a graph of live nodes.
import { html, useEffect, useMemo } from "../../core/dom.js";
import { words } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { hrefWith, route, setFilters, taskHref } from "../../core/route.js";
import { ChoiceFilter } from "../../parts/navigation.js";
import { Loaded } from "../../parts/outcomes.js";
import { Ago, Badge, Card, Kind, Note, toneOf } from "../../parts/widgets.js";
import { NODE, layOut } from "./layout.js";
import { isHeldBack } from "./task.js";

const WORKFLOW_TOKENS = 1_000_000;
const RUNS_LISTED = 100;

export function Workflows() {
  const workflows = useRead("get_workflow", { max_tokens: WORKFLOW_TOKENS }).data?.workflows ?? [];
  return workflows.length > 0 && html`<${Workflow} workflows=${workflows} />`;
}

const standingOf = ({ status, stuck }) => (stuck ? "stuck" : status);

function Workflow({ workflows }) {
  const { params } = route.value;
  const wanted = params.workflow ?? workflows[0].name;
  const latest = (name) => workflows.find((other) => other.name === name)?.run;
  const shown = useRead("get_workflow", {
    name: wanted,
    run: params.run ?? latest(wanted),
    max_tokens: WORKFLOW_TOKENS,
  });
  const name = shown.data?.name ?? wanted;
  // The address names the run that is on show, so that a newer one does not take its place.
  useEffect(() => {
    if (shown.data && !params.run) setFilters({ workflow: name, run: shown.data.run });
  }, [shown.data, params.run]);
  const progress = shown.data && html`<${Progress} shown=${shown.data} runs=${latest(name)} />`;
  const chip = (other) => html`
    <a
      class="chip"
      href=${hrefWith({ workflow: other.name, run: other.run })}
      aria-current=${other.name === name || null}
    >
      <${Kind} of=${standingOf(other)}>${other.name}<//>
    </a>
  `;
  return html`
    ${workflows.length > 1 && html`<nav class="chips" aria-label="Workflows">${workflows.map(chip)}</nav>`}
    <${Card} title=${name} aside=${progress}>
      ${shown.data?.stuck && html`<${Note}>It is stuck: ${shown.data.stuck}.<//>`}
      <${Loaded} read=${shown}>${({ nodes }) => html`<${Dag} nodes=${nodes} />`}<//>
    <//>
  `;
}

function Progress({ shown, runs }) {
  const { counts, nodes, started_at, run } = shown;
  const listed = [run, ...Array.from({ length: Math.min(runs, RUNS_LISTED) }, (_, index) => runs - index)];
  const choices = Object.fromEntries(listed.map((each) => [each, `Run ${each}`]));
  return html`
    <span class="muted">
      ${counts.completed ?? 0} of ${nodes.length} done · started <${Ago} at=${started_at} />
    </span>
    <${Badge} of=${standingOf(shown)} />
    ${runs > run && html`<a href=${hrefWith({ run: runs })}>The latest is run ${runs}</a>`}
    ${runs > 1 && html`<${ChoiceFilter} name="run" label="Run" choices=${choices} />`}
  `;
}

function Dag({ nodes }) {
  const shape = JSON.stringify(nodes.map(({ id, deps }) => [id, deps]));
  const { width, height, places, edges } = useMemo(() => layOut(nodes), [shape]);
  return html`
    <div class="dag">
      <div style=${{ width: `${width}px`, height: `${height}px` }}>
        <svg width=${width} height=${height} aria-hidden="true">
          ${edges.map(
            ({ from, path }) => html`
              <path d=${path} class=${nodes[from].status === "completed" ? "passed" : ""} />
            `,
          )}
        </svg>
        ${nodes.map((node, index) => {
          const state = node.ready ? "ready" : isHeldBack(node) ? "held back" : node.status;
          const standing = [words(state), node.holder ?? node.assignee].filter(Boolean).join(" · ");
          const box = {
            left: `${places[index].x - NODE.width / 2}px`,
            top: `${places[index].y - NODE.height / 2}px`,
          };
          return html`
            <a
              key=${node.id}
              class="node ${node.status} ${toneOf(node.ready ? "fact" : state)}"
              style=${box}
              href=${taskHref(node.task_id)}
              title=${`${node.task}\n${standing}`}
            >
              <span class="title">${node.task}</span>
              <span class="state clip">${standing}</span>
            </a>
          `;
        })}
      </div>
    </div>
  `;
}

// Memories, decisions and sources with their links.
import { html, useEffect, useMemo, useRef, useState, useStore } from "../../core/dom.js";
import { count, number, words } from "../../core/format.js";
import { useRead } from "../../core/live.js";
import { go, hrefWith, recordHref, route, setFilters } from "../../core/route.js";
import { isDark } from "../../core/theme.js";
import { Button, IconButton } from "../../parts/forms.js";
import { TextFilter } from "../../parts/navigation.js";
import { Loaded, Problem } from "../../parts/outcomes.js";
import { Card, Empty, Heading, Kind } from "../../parts/widgets.js";

const LISTED = 40;

export function Graph() {
  const { around } = route.value.params;
  return html`
    <${Heading} title="Knowledge graph" about="Memories, decisions and their sources. A click opens one.">
      ${around && html`<a class="button" href=${hrefWith({ around: "" })}>Show the whole graph</a>`}
    <//>
    <${Drawing} key=${around} around=${around} />
  `;
}

function Drawing({ around }) {
  const q = route.value.params.q?.trim();
  const { data, error } = useRead("get_graph", { around, find: q });
  // A search changes only the matches, so the picture and the box stay while one is under way or fails.
  const last = useRef();
  last.current = data ?? last.current;
  return html`
    ${!last.current && error && q && html`<a href=${hrefWith({ q: "" })}>Draw it without the search</a>`}
    <${Loaded} read=${last.current ? { data: last.current } : { error }}>
      ${(graph) =>
        graph.nodes.length
          ? html`<${Explorer} graph=${graph} isCurrent=${Boolean(data)} error=${error} />`
          : html`<div class="card"><${Empty}>There are no memories to draw yet.<//></div>`}
    <//>
  `;
}

function Explorer({ graph, isCurrent, error }) {
  const { hide = "", open, q } = route.value.params;
  const hidden = hide.split(",").filter(Boolean);
  const kinds = Map.groupBy(graph.nodes, ({ kind }) => kind);
  const { nodes, edges } = useMemo(
    () => without(graph, hidden),
    [JSON.stringify([graph.nodes, graph.edges]), hide],
  );
  const found = graph.matches && new Set(graph.matches);
  const matches = useMemo(() => nodes.filter(({ id }) => !found || found.has(id)), [nodes, graph.matches]);
  const [canvas, dark] = [useRef(), useStore(isDark)];
  const [picture, setPicture] = useState(null);

  useEffect(() => {
    const made = import("./picture.js").then(
      ({ Picture }) => canvas.current && new Picture(canvas.current, (node) => go(recordHref(node.opens))),
    );
    made.then(setPicture);
    return () => void made.then((done) => done?.stop());
  }, []);
  useEffect(() => picture?.show(nodes, edges), [picture, nodes, edges]);
  useEffect(
    () => picture?.mark({ chosen: open, matches: found ? matches : null }),
    [picture, open, matches, dark],
  );
  // Only for a new search: a live change must not move a view that the owner has set.
  useEffect(() => {
    picture?.point(null); // A row that goes from under the mouse sends no `mouseleave`.
    if (isCurrent && found) picture?.reveal(matches);
  }, [q, isCurrent]);

  const zoomBy = (factor) => () => picture?.zoomBy(factor);
  const toggle = (kind) =>
    setFilters({
      hide: (hidden.includes(kind) ? hidden.filter((other) => other !== kind) : [...hidden, kind]).join(","),
    });
  return html`
    <div class="filters">
      <${TextFilter} name="q" label="Find a node" isSearch />
      <div class="chips">
        ${[...kinds].sort().map(
          ([kind, some]) => html`
            <button class="chip" aria-pressed=${!hidden.includes(kind)} onClick=${() => toggle(kind)}>
              <${Kind} of=${kind} />
              <span class="total">${number(some.length)}</span>
            </button>
          `,
        )}
      </div>
    </div>
    ${error && html`<${Problem} of=${error} />`}
    <div class="explorer">
      <div class="card picture">
        <canvas
          ref=${canvas}
          role="img"
          aria-label="The graph. The list beside it opens the same nodes."
        ></canvas>
        <p class="muted">
          ${count(nodes.length, "node")}, ${count(edges.length, "link")}.
          ${graph.more && "There are more: open one to see what is around it."}
        </p>
        <div class="card zoom">
          <${IconButton} icon="plus" label="Zoom in" data-repeats onClick=${zoomBy(1.6)} />
          <${IconButton} icon="minus" label="Zoom out" data-repeats onClick=${zoomBy(1 / 1.6)} />
          <${IconButton} icon="fit" label="Fit the graph" onClick=${() => picture?.fit()} />
        </div>
      </div>
      <${Card} title=${found ? "Matches" : "Most linked"} total=${found && matches.length}>
        <div class="node-list kept" aria-busy=${!isCurrent}>
          ${matches.length === 0 && html`<${Empty}>${whyNone(graph)}<//>`}
          <${NodeLinks} key=${q} nodes=${matches} picture=${picture} />
        </div>
      <//>
    </div>
  `;
}

function whyNone({ matches }) {
  if (!matches) return "Every kind of node is hidden.";
  return matches.length ? "Only hidden kinds of node match." : "No node matches.";
}

function NodeLinks({ nodes, picture }) {
  const [listed, setListed] = useState(LISTED);
  function focusOn(node) {
    picture?.point(node.id);
    picture?.reveal([node]);
  }
  function listMore({ currentTarget }) {
    currentTarget.previousElementSibling.focus(); // So that Tab goes on to the first new row.
    setListed(listed + LISTED);
  }
  return html`
    ${nodes.slice(0, listed).map(
      (node) => html`
        <a
          key=${node.id}
          class="line"
          href=${recordHref(node.opens)}
          title=${words(node.kind)}
          data-row
          onFocus=${() => focusOn(node)}
          onBlur=${() => picture?.point(null)}
          onMouseEnter=${() => picture?.point(node.id)}
          onMouseLeave=${() => picture?.point(null)}
        >
          <${Kind} of=${node.kind}>${""}<//>
          <span class="grow">${node.label}</span>
          <span class="muted">${node.degree}</span>
        </a>
      `,
    )}
    ${nodes.length > listed && html`<${Button} class="plain" onClick=${listMore}>Show more<//>`}
  `;
}

/** A source's label is cut before its file's name, which its id still holds. */
const labelOf = ({ id, label }) => (id.startsWith("source ") ? id.slice("source ".length) : label);

/** The graph without some kinds of node, the most linked first. */
function without(graph, hidden) {
  const kept = new Map(
    graph.nodes
      .filter(({ kind }) => !hidden.includes(kind))
      .map((node) => [node.id, { ...node, label: labelOf(node), degree: 0 }]),
  );
  const edges = graph.edges.filter(({ source, target }) => kept.has(source) && kept.has(target));
  for (const { source, target } of edges) {
    kept.get(source).degree += 1;
    kept.get(target).degree += 1;
  }
  return { nodes: [...kept.values()].sort((one, other) => other.degree - one.degree), edges };
}

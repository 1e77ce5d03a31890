// How a call went: still loading, refused, or answered with warnings.
import { html, useMemo, useStore } from "../core/dom.js";
import { reconnections } from "../core/live.js";
import { explain, forPeople } from "../core/notices.js";
import { withMarks } from "./markdown.js";
import { Note } from "./widgets.js";

/**
 * Draws `children(data)` once a read has answered. With `keep`, a list that is being filtered stays meanwhile,
 * dimmed. Without it nothing does, so that no heading ever stands over another's data.
 */
export function Loaded({ read, keep = false, children }) {
  if (read.error) return html`<${Problem} of=${read.error} />`;
  const data = read.data ?? (keep && read.earlier);
  if (!data) return html`<p class="empty loading" aria-busy="true">Loading…</p>`;
  return keep ? html`<div class="kept" aria-busy=${!read.data}>${children(data)}</div>` : children(data);
}

/** An outage's error goes when the outage does, but for the doubt whether a write has landed. */
export function Problem({ of: failure }) {
  const reconnectionsBefore = useMemo(() => reconnections.value, [failure]);
  const isOver = useStore(reconnections) > reconnectionsBefore && failure.isPassing;
  if (!isOver) return html`<${Note} tone="red">${withMarks(explain(failure))}<//>`;
  return (
    failure.mayBeWritten &&
    html`<${Note}>The gateway is back. Send this again: it will not be done twice.<//>`
  );
}

export const Warnings = ({ of }) =>
  of.warnings?.map((warning) => html`<${Note}>${withMarks(forPeople(warning))}<//>`);

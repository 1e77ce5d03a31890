// The project brain's commands: buttons where the gateway has the repository, and the command line elsewhere.
import { html } from "../../core/dom.js";
import { number, quoted } from "../../core/format.js";
import { pulse } from "../../core/live.js";
import { isAdmin } from "../../core/rights.js";
import { act } from "../../core/writes.js";
import { Command, commandLine } from "../../parts/commands.js";
import { Button } from "../../parts/forms.js";
import { withMarks } from "../../parts/markdown.js";
import { Warnings } from "../../parts/outcomes.js";
import { Badge, Note } from "../../parts/widgets.js";

const canRun = () => pulse.value.has_repository && isAdmin();

const RunButton = ({ action, id, ...attributes }) => html`
  <${Button}
    disabled=${pulse.value.brain_run?.is_running}
    onClick=${() => act("run_brain", { action, id })}
    ...${attributes}
  />
`;

export function BrainActions({ isBuilt = false }) {
  const action = isBuilt ? "refresh" : "build";
  if (!canRun()) {
    const why = pulse.value.has_repository
      ? "Running this here takes an admin's token."
      : "The gateway does not have the repository.";
    return html`
      <p class="muted">${why} Run ${isBuilt ? "these" : "this"} where it is checked out:</p>
      <${Command}>${commandLine("brain", action)}<//>
      ${isBuilt && html`<${Command}>${commandLine("brain", "check")}<//>`}
    `;
  }
  return html`
    <div class="actions">
      <${RunButton} action=${action} class=${isBuilt ? "" : "primary"}>
        ${isBuilt ? "Refresh" : "Build the brain"}
      <//>
      ${isBuilt && html`<${RunButton} action="check">Compare with code<//>`}
    </div>
  `;
}

function built({ decisions, passages, check }) {
  const changes = (counts) =>
    `${number(counts.added)} added, ${number(counts.updated)} updated, ${number(counts.removed)} removed`;
  return html`
    <${Note} tone=${check.stale.length ? "amber" : "green"}>
      ${compared(check)} Decisions: ${changes(decisions)}. Passages: ${changes(passages)}.
    <//>
  `;
}

function compared({ checked, stale, restored, unchecked }) {
  const marked = stale.filter((memory) => memory.new);
  return [
    marked.length > 0 &&
      `Marked ${marked.length > 1 ? number(marked.length) : quoted(marked[0].title)} stale.`,
    `Compared ${number(checked)} with the code: ${number(stale.length)} stale,`,
    `${number(restored.length)} restored.`,
    unchecked.length > 0 && `${number(unchecked.length)} more cannot be checked.`,
  ]
    .filter(Boolean)
    .join(" ");
}

const checked = (result) => html`
  <${Note} tone=${result.stale.length ? "amber" : "green"}>${compared(result)}<//>
`;

const verified = ({ verdict, explanation, evidence, files }) => html`
  <p>
    <${Badge} of=${verdict} />
    ${explanation}
  </p>
  ${evidence && html`<pre>${evidence}</pre>`}
  <p class="muted">The model was shown: ${files.join(", ") || "no file"}</p>
`;

const OUTCOMES = { build: built, refresh: built, check: checked, verify: verified };

/** How the latest command goes, or went. With `id`, only a verification of that decision. */
export function BrainOutcome({ id = null }) {
  const run = pulse.value.brain_run;
  if (run?.is_running && run.id !== id)
    return html`<p class="muted">The brain is busy with <code>${run.action}</code>.</p>`;
  return html`
    <div class="stack tight outcome" role="status">
      ${
        run?.id === id &&
        (run.is_running
          ? html`
            <progress aria-label="Running"></progress>
            <p class="muted">${run.progress || "Working…"}</p>
          `
          : run.result
            ? html`
              ${OUTCOMES[run.action](run.result)}
              <${Warnings} of=${run.result} />
            `
            : html`<${Note} tone="red">${withMarks(run.error ?? "It was stopped.")}<//>`)
      }
    </div>
  `;
}

export const Verify = ({ memory: { id, workspace } }) => html`
  <section class="stack tight">
    <h3>Does the code still follow it?</h3>
    ${
      canRun() && pulse.value.has_model && workspace === pulse.value.workspace
        ? html`
          <div class="line">
            <${RunButton} action="verify" id=${id}>Verify<//>
            <span class="muted">The gateway's language model reads excerpts of the code.</span>
          </div>
          <${BrainOutcome} id=${id} />
        `
        : html`
          <p class="muted">A language model can judge. Run this where the code is, with one set up:</p>
          <${Command}>${commandLine("brain", "verify", id)}<//>
        `
    }
  </section>
`;

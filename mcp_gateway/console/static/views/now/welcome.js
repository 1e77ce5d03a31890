// How to fill an empty workspace.
import { html, useEffect, useRef } from "../../core/dom.js";
import { go, hrefTo, route } from "../../core/route.js";
import { Command, commandLine } from "../../parts/commands.js";
import { Heading } from "../../parts/widgets.js";
import { BrainActions, BrainOutcome } from "../decisions/brain.js";

export function Welcome({ workspaces }) {
  const { workspace } = route.value;
  const inUse = workspaces?.map(({ name }) => name).filter((name) => name !== "global");
  const wasFirst = useRef();
  wasFirst.current ??= inUse && inUse.length === 0;
  // `connect` names a workspace after its repository, which this page could not have known.
  useEffect(() => {
    if (wasFirst.current && inUse?.length) go(hrefTo("now", {}, inUse[0]), { replace: true });
  }, [inUse?.[0]]);
  const where = inUse?.length ? ` to ${workspace}` : "";
  const mcp = new URL(`mcp?workspace=${workspace}&agent=NAME`, location).href;
  return html`
    <${Heading}
      title="Nothing here yet"
      about=${`This page fills in by itself when an agent first writes${where}.`}
    />
    ${
      inUse?.length > 0 &&
      html`
      <p class="chips">
        In use:
        ${inUse.slice(0, 20).map((name) => html`<a class="chip" href=${hrefTo("now", {}, name)}>${name}</a>`)}
      </p>
    `
    }
    <ol class="steps">
      <li class="card">
        <h2>Connect an agent</h2>
        <p>
          Run this in your repository. In place of
          <code>claude</code>
          it takes codex, cursor, gemini or vscode.
        </p>
        <${Command}>${commandLine("connect", "claude")}<//>
        <p>Or give any MCP client this address.</p>
        <${Command}>${mcp}<//>
      </li>
      <li class="card">
        <h2>Build the project brain</h2>
        <p>It reads the repository's docs and history, and draws out the decisions with their sources.</p>
        <${BrainActions} />
        <${BrainOutcome} />
      </li>
      <li class="card">
        <h2>Or watch a fleet first</h2>
        <p>A few scripted agents ship a release, in a workspace that is thrown away afterwards.</p>
        <${Command}>fleetlog demo<//>
      </li>
    </ol>
  `;
}

// A command line to copy.
import { html } from "../core/dom.js";
import { tell } from "../core/notices.js";
import { route } from "../core/route.js";
import { IconButton } from "./forms.js";

export function Command({ children: text }) {
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => tell("Copied."),
      () => tell("Select it to copy it.", "red"),
    );
  return html`
    <div class="command">
      <code>${text}</code>
      ${navigator.clipboard && html`<${IconButton} icon="copy" label="Copy" onClick=${copy} />`}
    </div>
  `;
}

/** A command for this gateway and workspace, with each argument forShell for a shell. */
export function commandLine(...args) {
  const url = new URL(".", location).href.replace(/\/$/, "");
  const where = url === "http://127.0.0.1:8083" ? [] : ["--url", url];
  const forShell = (arg) => (/^[\w@%+=:,./-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", `'\\''`)}'`);
  return ["fleetlog", ...args, ...where, "--workspace", route.value.workspace].map(forShell).join(" ");
}

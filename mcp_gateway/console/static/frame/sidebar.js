// The workspace, the views, and who the owner is.
import { html, useRef, useState, useStore } from "../core/dom.js";
import { number } from "../core/format.js";
import { lateReads, useRead } from "../core/live.js";
import { myName } from "../core/rights.js";
import { go, hrefTo, route } from "../core/route.js";
import { ownerName, signOut, token } from "../core/session.js";
import { isDark, theme } from "../core/theme.js";
import { IconButton } from "../parts/forms.js";
import { Icon } from "../parts/icons.js";
import { Avatar } from "../parts/widgets.js";
import { VIEWS } from "./views.js";

export function Sidebar({ known, here, shown, isConnected }) {
  const isLate = useStore(lateReads).size > 0;
  const status = useRead(here && "get_status", { workspace: here?.workspace, limit: 1 }).data;
  const connection = !isConnected ? "Connecting" : isLate ? "Behind" : "Live";
  return html`
    <header class="sidebar">
      <div class="brand">
        <img src="console/icon.svg" alt="" />
        <strong>fleetlog</strong>
        <span
          class="connection ${connection === "Live" ? "green" : "amber"}"
          role="status"
          title=${connection === "Live" ? null : "What is shown may be out of date."}
        >
          ${connection}
        </span>
      </div>
      <${WorkspaceList} known=${known} view=${shown.name} />
      <nav aria-label="Views">
        ${VIEWS.map(({ name, title, total }, index) => {
          const tally = here && total?.(here.counts, status);
          return html`
            <a
              href=${hrefTo(name)}
              aria-current=${name === shown.name ? "page" : null}
              aria-keyshortcuts=${index + 1}
            >
              <${Icon} name=${name} />
              ${title}${tally > 0 && html`<span class="total">${number(tally)}</span>`}
            </a>
          `;
        })}
      </nav>
      <p class="keys">
        <span><kbd>1–${VIEWS.length}</kbd> views</span>
        <span><kbd>/</kbd> search</span>
        <span><kbd>j k</kbd> rows</span>
      </p>
      <${Owner} isNamed=${Boolean(here?.token_agent)} />
    </header>
  `;
}

/** Keys only move through the closed list. Enter, or a choice from the open list, goes there. */
function WorkspaceList({ known, view }) {
  const { workspace } = route.value;
  const [pointed, setPointed] = useState(null);
  const isKeyDown = useRef(false);
  const names = [...new Set([...known, workspace, "global"])].filter(Boolean).sort();
  function choose(name) {
    setPointed(null);
    if (name !== workspace) go(hrefTo(view, {}, name));
  }
  function keyDown(event) {
    isKeyDown.current = !(event.altKey || ["Enter", " ", "F4"].includes(event.key));
    if (event.key !== "Enter" || !pointed) return;
    event.preventDefault();
    choose(pointed);
  }
  const keyUp = () => (isKeyDown.current = false);
  return html`
    <select
      aria-label="Workspace"
      title=${workspace}
      value=${pointed ?? workspace}
      onKeyDown=${keyDown}
      onKeyUp=${keyUp}
      onPointerDown=${keyUp}
      onChange=${({ target }) => (isKeyDown.current ? setPointed : choose)(target.value)}
      onBlur=${() => (keyUp(), setPointed(null))}
    >
      ${names.map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
    </select>
  `;
}

function Owner({ isNamed }) {
  const dark = useStore(isDark);
  return html`
    <div class="owner">
      <${Avatar} name=${myName()} />
      <input
        aria-label="The name that you vote and edit under"
        title=${`You vote and edit as ${myName()}`}
        maxlength="64"
        key=${myName()}
        defaultValue=${myName()}
        readonly=${isNamed}
        onChange=${(event) => ownerName.set(event.target.value.trim())}
      />
      ${token.value && html`<button class="plain" onClick=${() => signOut()}>Sign out</button>`}
      <${IconButton}
        icon=${dark ? "sun" : "moon"}
        label=${dark ? "Light theme" : "Dark theme"}
        onClick=${() => theme.set(dark ? "light" : "dark")}
      />
    </div>
  `;
}

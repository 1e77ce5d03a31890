// The page: the sidebar, the view that the address names, its side panel and the notice.
import { html, render, useEffect, useErrorBoundary, useStore } from "./core/dom.js";
import { pulse, trouble, useRead, watch } from "./core/live.js";
import { forPeople, notice } from "./core/notices.js";
import "./core/pointer.js";
import { go, hrefTo, route } from "./core/route.js";
import { lastWorkspace, needsToken, ownerName, token } from "./core/session.js";
import "./frame/keys.js";
import { Sidebar } from "./frame/sidebar.js";
import { SignIn } from "./frame/sign-in.js";
import { VIEWS } from "./frame/views.js";
import { IconButton } from "./parts/forms.js";
import { withMarks } from "./parts/markdown.js";
import { Empty, Note } from "./parts/widgets.js";
import { NewMemoryPanel } from "./views/memory/editing.js";
import { RecordPanel } from "./views/memory/record.js";
import { Welcome } from "./views/now/welcome.js";
import { NewTaskPanel } from "./views/work/task-forms.js";
import { TaskPanel } from "./views/work/task.js";

function App() {
  const [isClosed, tokenGiven] = [useStore(needsToken), useStore(token)];
  return isClosed ? html`<${SignIn} />` : html`<${Console} key=${tokenGiven} />`;
}

function Console() {
  const { workspace, view, tab, params } = useStore(route);
  const latest = useStore(pulse);
  const here = latest?.workspace === workspace ? latest : null;
  const listing = useRead("list_workspaces", { workspace: "" });
  const workspaces = listing.data?.workspaces;
  const expected = useRead("list_expected_workspaces", { workspace: "" }).data?.names;
  const problem = useStore(trouble) ?? listing.error?.message;
  const shown = VIEWS.find(({ name }) => name === view) ?? VIEWS[0];
  useStore(ownerName);

  useEffect(() => {
    if (!workspace) return;
    const stop = new AbortController();
    watch(workspace, stop.signal);
    return () => stop.abort();
  }, [workspace]);
  useEffect(() => () => pulse.set(null), []); // The next token may be allowed less.
  useEffect(() => {
    if (!workspace && workspaces && expected)
      go(hrefTo("now", {}, firstChoice(workspaces, expected)), { replace: true });
  }, [workspace, workspaces, expected]);
  useEffect(() => {
    document.title = [shown.title, workspace, "fleetlog"].filter(Boolean).join(" · ");
    if (here?.exists) lastWorkspace.set(workspace);
  }, [shown, workspace, here?.exists]);
  useEffect(() => void scrollTo(0, 0), [view, tab, params.offset, params.before, params.name]);

  const hint = workspaces?.find(({ name }) => name === workspace)?.language_hint;
  const isEmpty = here && !here.exists && view === "now";
  return html`
    <button class="skip" onClick=${() => document.querySelector("main").focus()}>Skip to the view</button>
    <${Sidebar}
      known=${[...(workspaces ?? []).map(({ name }) => name), ...(expected ?? [])]}
      here=${here}
      shown=${shown}
      isConnected=${here && !problem}
    />
    <main tabindex="-1" class="view-${shown.name}">
      ${problem && html`<${Note} tone="red">${forPeople(problem)}<//>`}
      ${hint && html`<${Note}>${withMarks(hint)}<//>`}
      ${
        here
          ? html`
            <${Contained} key=${`${workspace} ${view}`}>
              ${isEmpty ? html`<${Welcome} workspaces=${workspaces} />` : html`<${shown.View} />`}
            <//>
          `
          : !problem && html`<${Empty}>Loading…<//>`
      }
    </main>
    ${here && html`<${Contained} key=${Boolean(params.open)}>${sidePanel(params)}<//>`}
    <${Notice} />
  `;
}

function firstChoice(workspaces, expected) {
  const busiest = workspaces.toSorted(
    (one, other) => Date.parse(other.last_event_at) - Date.parse(one.last_event_at),
  );
  const choices = [
    busiest.find(({ name }) => name === lastWorkspace.value),
    busiest.find(({ name }) => name !== "global"),
  ];
  return (choices[0] ?? choices[1])?.name ?? expected[0] ?? "default";
}

function sidePanel({ open, task, compose }) {
  if (open) return html`<${RecordPanel} id=${open} />`;
  if (task) return html`<${TaskPanel} id=${task} />`;
  return compose && html`<${compose === "task" ? NewTaskPanel : NewMemoryPanel} />`;
}

/** A fault in one view leaves the rest of the console standing. */
function Contained({ children }) {
  const [error] = useErrorBoundary(reportError);
  return error ? html`<${Note} tone="red">The console could not draw this: ${error.message}<//>` : children;
}

function Notice() {
  const shown = useStore(notice);
  return html`
    <div role="status">
      ${
        shown &&
        html`
        <div class="notice ${shown.tone ?? ""}">
          <span>${withMarks(shown.text)}</span>
          <${IconButton} icon="close" label="Dismiss" onClick=${() => notice.set(null)} />
        </div>
      `
      }
    </div>
  `;
}

render(html`<${App} />`, document.body);

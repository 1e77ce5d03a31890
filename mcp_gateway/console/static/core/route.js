// The address is the state: #/WORKSPACE/VIEW/TAB?filters, with `open` or `task` for the side panel.
import { Store } from "./dom.js";
import { signOuts } from "./session.js";

function parse() {
  // Back must not lead the next user to the last one's searches, so each entry is marked with its user.
  const user = signOuts.value;
  const isAnothers = (history.state?.user ?? user) !== user;
  if (history.state?.user !== user)
    history.replaceState({ user }, "", isAnothers ? location.pathname : location.href);
  const address = new URL(location.hash.replace(/^#?[/\\]*/, "./"), "https://console/");
  const [workspace, view, tab] = address.pathname.slice(1).split("/");
  const params = Object.fromEntries(address.searchParams);
  return { workspace: workspace.toLowerCase(), view: view || "now", tab: tab || "", params };
}

export const route = new Store(parse());
addEventListener("hashchange", () => route.set(parse()));

export function hrefTo(path, params = {}, workspace = route.value.workspace) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#/${workspace}/${path}${query && "?"}${query}`;
}

/** This page's address with some parameters changed. An empty value takes one away. */
export function hrefWith(changes) {
  const { view, tab, params } = route.value;
  return hrefTo(tab ? `${view}/${tab}` : view, { ...params, ...changes });
}

export const NO_PANEL = { open: "", task: "", compose: "" };
export const recordHref = (id) => hrefWith({ ...NO_PANEL, open: id });
export const taskHref = (id) => hrefWith({ ...NO_PANEL, task: id });
export const agentHref = (name) => hrefTo("agents", { name });

export function go(href, { replace = false } = {}) {
  const isHere = href === location.hash; // A second entry for it would make Back seem to do nothing.
  history[replace || isHere ? "replaceState" : "pushState"]({ user: signOuts.value }, "", href);
  route.set(parse());
}

/** Filters replace the history's entry, so that Back leaves the view and does not retype a search. */
export const setFilters = (changes) => go(hrefWith({ offset: "", ...changes }), { replace: true });

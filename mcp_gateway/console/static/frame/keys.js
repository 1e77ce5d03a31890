// The keys that work anywhere on the page.
import { go, hrefTo } from "../core/route.js";
import { needsToken } from "../core/session.js";
import { closePanel } from "../parts/panel.js";
import { VIEWS } from "./views.js";

function stepThroughRows(step) {
  const rows = [...document.querySelectorAll("main [data-row]")];
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[Math.min(Math.max(at + step, 0), rows.length - 1)]?.focus();
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || needsToken.value) return;
  if (key === "Escape" && document.querySelector(".panel")) return closePanel();
  if (target.closest("input, textarea, select, .panel")) return;
  if (VIEWS[key - 1]) go(hrefTo(VIEWS[key - 1].name));
  else if (key === "/") document.querySelector("main [type=search]")?.focus();
  else if (key === "j" || key === "k") stepThroughRows(key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
});

// Light or dark: the owner's choice, or else the system's.
import { Store } from "./dom.js";
import { shared } from "./storage.js";

export const theme = shared("theme");
export const isDark = new Store(false);

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  const dark = theme.value ? theme.value === "dark" : prefersDark.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  isDark.set(dark);
}
theme.subscribe(applyTheme);
prefersDark.addEventListener("change", applyTheme);
applyTheme();

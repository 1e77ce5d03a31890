// Tabs, filters and pages. Each keeps its state in the address.
import { html, useEffect, useRef } from "../core/dom.js";
import { capital, number } from "../core/format.js";
import { hrefTo, hrefWith, route, setFilters } from "../core/route.js";
import { Icon } from "./icons.js";

const TYPING_MILLISECONDS = 200;

export function Tabs({ tabs }) {
  const [{ view }, tab] = [route.value, tabName(tabs)];
  return html`
    <nav class="tabs" aria-label="Sections">
      ${Object.entries(tabs).map(
        ([name, { title }]) => html`
          <a href=${hrefTo(name ? `${view}/${name}` : view)} aria-current=${name === tab ? "page" : null}>
            ${title}
          </a>
        `,
      )}
    </nav>
  `;
}

const tabName = (tabs) => (Object.hasOwn(tabs, route.value.tab) ? route.value.tab : "");
export const currentTab = (tabs) => tabs[tabName(tabs)];

/** A text box that is one of the address's parameters. */
export function TextFilter({ name, label, isSearch = false, resets = {} }) {
  const value = route.value.params[name] ?? "";
  const [box, timer] = [useRef(), useRef()];
  useEffect(() => {
    if (!timer.current) box.current.value = value;
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);
  function typed() {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      timer.current = null;
      setFilters({ ...resets, [name]: box.current.value });
    }, TYPING_MILLISECONDS);
  }
  const input = html`
    <input
      ref=${box}
      type=${isSearch ? "search" : "text"}
      aria-label=${label}
      placeholder=${label}
      onInput=${typed}
    />
  `;
  return isSearch
    ? html`
        <div class="search">
          <${Icon} name="search" />
          ${input}
        </div>
      `
    : input;
}

export const DateFilter = ({ name, label, resets = {} }) => html`
  <label class="line muted">
    ${label}
    <input
      type="date"
      value=${route.value.params[name] ?? ""}
      onChange=${(event) => setFilters({ ...resets, [name]: event.target.value })}
    />
  </label>
`;

/** `choices` maps each value to its label. */
export const ChoiceFilter = ({ name, label, choices, resets = {} }) => html`
  <select
    aria-label=${label}
    value=${route.value.params[name] ?? ""}
    onChange=${(event) => setFilters({ ...resets, [name]: event.target.value })}
  >
    ${Object.entries(choices).map(([value, text]) => html`<option value=${value}>${text}</option>`)}
  </select>
`;

export const labelled = (values) => Object.fromEntries(values.map((value) => [value, capital(value)]));

export const PAGE = 50;

export function Pager({ total }) {
  const offset = Number(route.value.params.offset) || 0;
  if (!offset && total <= PAGE) return null;
  const link = (to, text) => html`<a class="button" href=${hrefWith({ offset: to })}>${text}</a>`;
  const lastOffset = Math.floor((total - 1) / PAGE) * PAGE;
  const range = `${number(offset + 1)}–${number(Math.min(offset + PAGE, total))} of ${number(total)}`;
  return html`
    <nav class="pager" aria-label="Pages">
      <span>${offset < total ? range : "The list ends before this page."}</span>
      ${offset > 0 && link(Math.max(0, Math.min(offset - PAGE, lastOffset)), "Previous")}
      ${offset + PAGE < total && link(offset + PAGE, "Next")}
    </nav>
  `;
}

import { html } from "../core/dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  now: "M1.5 8h3l2-5 3 10 2-5h3",
  memory: "M8 2 2 5l6 3 6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  decisions: "M8 1.5v2M8 8.5v6M3 3.5h8.5L14 6l-2.5 2.5H3z",
  graph: `${circle(3.5, 8, 2)}${circle(12, 3.5, 2)}${circle(12, 12.5, 2)}M5.3 7l4.9-2.6M5.3 9l4.9 2.6`,
  work: "M2 2.5h3v11H2zM6.5 2.5h3v7h-3zM11 2.5h3v9h-3z",
  agents: `${circle(6, 5, 2.5)}M1.5 13.5a4.5 4.5 0 0 1 9 0M10.5 2.7a2.5 2.5 0 0 1 0 4.6M12.3 9.6a4.5 4.5 0 0 1 2.2 3.9`,
  context: "M4 1.5h5.5l3 3v10h-9v-13zM6 8h4M6 11h4",
  audit: `${circle(8, 8, 6)}M8 4.5V8l2.5 1.5`,
  search: `${circle(7, 7, 4.5)}M10.5 10.5 14 14`,
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5 6.5 12 13 4.5",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  sun: `${circle(8, 8, 2.5)}M8 1.5V3M8 13v1.5M1.5 8H3M13 8h1.5M3.4 3.4l1 1M11.6 11.6l1 1M3.4 12.6l1-1M11.6 4.4l1-1`,
  moon: "M13.5 9.5a6 6 0 1 1-7-7 5 5 0 0 0 7 7z",
  shield: "M8 1.5 2.5 3.5v4c0 3.5 2.5 6 5.5 7 3-1 5.5-3.5 5.5-7v-4zM5.5 8l2 2 3-4",
};

export const Icon = ({ name }) => html`
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>
`;

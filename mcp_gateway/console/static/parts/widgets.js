// The small pieces that every view is made of.
import { Store, html, useId, useStore } from "../core/dom.js";
import { ago, duration, moment, number, words } from "../core/format.js";
import { now } from "../core/live.js";
import { agentHref } from "../core/route.js";
import { Icon } from "./icons.js";

const AGENT_TONES = ["blue", "violet", "green", "amber", "pink", "teal"];
const TONES = {
  green: "current completed approve approved holds ready working",
  blue: "in_progress running decision",
  amber: "stale blocked feedback todo unclear twin silent",
  red: "failed rejected reject forgotten rule broken stuck",
  violet: "proposed project finding",
  teal: "fact editing",
  pink: "profile reference",
};
const TONE_OF = new Map(
  Object.entries(TONES).flatMap(([tone, names]) => names.split(" ").map((name) => [name, tone])),
);
export const toneOf = (name) => TONE_OF.get(name) ?? "grey";

const seconds = new Store(0);
setInterval(() => seconds.set(seconds.value + 1), 1000);

export function useNow() {
  useStore(seconds);
  return now();
}

export const Ago = ({ at }) => html`<time datetime=${at} title=${moment(at)}>${ago(at, useNow())}</time>`;
export const TimeLeft = ({ until }) => html`
  <time datetime=${until} title=${moment(until)}>${duration(Date.parse(until) - useNow())} left</time>
`;

export const Badge = ({ of, children }) => html`
  <span class="badge ${toneOf(of)}">${children ?? words(of)}</span>
`;
export const Kind = ({ of, children }) => html`
  <span class="kind ${toneOf(of)}">${children ?? words(of)}</span>
`;

export function Avatar({ name }) {
  const sum = [...name].reduce((total, letter) => (total * 36 + letter.codePointAt(0)) % 9973, 0);
  const tone = AGENT_TONES[sum % AGENT_TONES.length];
  return html`<span class="avatar ${tone}" aria-hidden="true" data-letter=${[...name][0]}></span>`;
}

export const Agent = ({ name }) => html`
  <span class="agent">
    <${Avatar} name=${name} />
    <bdi>${name}</bdi>
  </span>
`;

export const AgentLink = ({ name }) => html`
  <a class="title agent-link" href=${agentHref(name)}><${Agent} name=${name} /></a>
`;

/** Each fact is a name and a value. One with no value is left out. */
export const FactList = ({ facts }) => html`
  <dl class="facts">
    ${facts.map(
      ([name, value]) =>
        value &&
        html`
          <dt>${name}</dt>
          <dd>${value}</dd>
        `,
    )}
  </dl>
`;

export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

export const Note = ({ tone = "amber", children }) => html`
  <div class="note ${tone}" role=${tone === "red" ? "alert" : null}>
    <${Icon} name=${tone === "green" ? "check" : "warning"} />
    <div>${children}</div>
  </div>
`;

export function Card({ title, total, aside, children }) {
  const id = useId();
  return html`
    <section class="card" aria-labelledby=${id}>
      <header>
        <h2 id=${id}>${title}</h2>
        ${total > 0 && html`<span class="total">${number(total)}</span>`}
        ${aside && html`<div class="aside">${aside}</div>`}
      </header>
      ${children}
    </section>
  `;
}

export const Heading = ({ title, about, children }) => html`
  <header class="heading">
    <div>
      <h1>${title}</h1>
      <p>${about}</p>
    </div>
    ${children && html`<div class="actions">${children}</div>`}
  </header>
`;

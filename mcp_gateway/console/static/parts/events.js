// An event of the log as a sentence. The gateway gives its words, and this adds the link.
import { html } from "../core/dom.js";
import { hrefTo, recordHref, taskHref } from "../core/route.js";
import { withCode } from "./markdown.js";

const ASIDE_LENGTH = 200;

// By the kind of an event's subject.
const HREFS = {
  record: (name) => recordHref(name),
  task: (name) => taskHref(name),
  workflow: (name, { run }) => hrefTo("work", { workflow: name, run }),
};

function subjectOf({ data, wording: { subject, subject_kind } }, title) {
  const href = HREFS[subject_kind]?.(subject, data);
  return href ? html`<a href=${href}>${title || subject}</a>` : subject && html`<code>${subject}</code>`;
}

export function sentence(event) {
  const { before, after, set_to, remark, excerpt } = event.wording;
  const title = event.title || event.data.ref;
  // A record's title says enough of its text.
  const aside = remark || (!title && excerpt);
  return [
    before,
    subjectOf(event, title),
    after,
    set_to && ` (${set_to.join(", ")})`,
    aside && html`<span class="muted">${withCode(` · ${aside.slice(0, ASIDE_LENGTH)}`)}</span>`,
  ];
}

// An event of the log as a sentence. The gateway gives its words, and this adds the link.
import { html } from "../core/dom.js";
import { shortened } from "../core/format.js";
import { hrefTo, recordHref, taskHref } from "../core/route.js";
import { withMarks } from "./markdown.js";

const ASIDE_LENGTH = 200;

// By the kind of an event's subject.
const HREFS = {
  record: (name) => recordHref(name),
  task: (name) => taskHref(name),
  workflow: (name, { run }) => hrefTo("work", { workflow: name, run }),
};

function subjectOf({ data, wording: { subject, subject_kind } }, title, isLinked) {
  const href = HREFS[subject_kind]?.(subject, data);
  if (!href) return subject && html`<code>${subject}</code>`;
  return isLinked ? html`<a href=${href}>${title || subject}</a>` : title || subject;
}

export function sentence(event, { isLinked = true, isWhole = false } = {}) {
  const { before, after, set_to, remark, excerpt } = event.wording;
  const title = event.title || event.data.ref;
  // A record's title says enough of its text.
  const aside = remark || (isWhole && event.data.message) || (!title && excerpt);
  return [
    before,
    subjectOf(event, title, isLinked),
    after,
    set_to && ` (${set_to.join(", ")})`,
    aside &&
      html`<span class="muted">${withMarks(` · ${isWhole ? aside : shortened(aside, ASIDE_LENGTH)}`)}</span>`,
  ];
}

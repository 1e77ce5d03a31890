// Markdown, from markdown-it's tokens straight to elements. No HTML is ever parsed, and no image is loaded.
import { h, html, useMemo } from "../core/dom.js";
import { recordHref, taskHref } from "../core/route.js";
import MarkdownIt from "../vendor/markdown-it.js";

const parser = new MarkdownIt({ html: false, breaks: true });
const WEB_ADDRESS = /^(https?:\/\/|mailto:)/i;
// Brackets straight after a name are an index, as in row[user_id].
const MENTION = /(?<![\w\])])(\[\[[^[\]\n]{1,600}\]\]|\[[a-z]+_[\w.-]+\])/;
// Not the stars of a pattern such as src/**/*.py. A snippet may end before the closing pair.
const BOLD = /(?<![\w/*])\*\*(?=[^\s/*])(.+?)(?:(?<=[^\s/])\*\*(?![\w/])|(?<=…)$)/;

export function Markdown({ text }) {
  const tokens = useMemo(() => parser.parse(text, {}), [text]);
  return html`<div class="markdown">${elements(tokens)}</div>`;
}

/** Plain text in which `[[a title]]` and `[an_id]` open their records. An id keeps its brackets. */
export function withMentions(
  text,
  labelOf = ({ name, alias, written }) => alias ?? (written[1] === "[" ? name : written),
) {
  return text.split(MENTION).map((part, index) => {
    if (index % 2 === 0) return part;
    const [name, alias] = part.replace(/^\[+|\]+$/g, "").split("|");
    const href = (/^(task_|wf_.+\.)/.test(name) ? taskHref : recordHref)(name.trim());
    return html`<a href=${href}>${labelOf({ name, alias, written: part })}</a>`;
  });
}

function elements(tokens) {
  const open = [[]];
  const openers = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      openers.push(token);
      open.push([]);
    } else {
      const element = token.nesting === -1 ? container(openers.pop(), open.pop()) : leaf(token);
      open.at(-1).push(element);
    }
  }
  return open[0];
}

function container(token, children) {
  if (token.hidden) return children;
  if (token.type === "link_open") return outsideLink(token.attrGet("href"), children);
  if (token.type === "heading_open") return html`<p class="subheading">${children}</p>`;
  const start = token.attrGet("start");
  return h(token.tag, start === null ? null : { start }, children);
}

function leaf(token) {
  switch (token.type) {
    case "inline":
      return elements(token.children);
    case "code_inline":
      return html`<code>${token.content}</code>`;
    case "fence":
    case "code_block":
      return html`<pre>${token.content}</pre>`;
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag);
    case "image":
      return outsideLink(token.attrGet("src"), `Image: ${token.content || token.attrGet("src")}`);
    default:
      return withMentions(token.content);
  }
}

export const outsideLink = (href, children) =>
  WEB_ADDRESS.test(href)
    ? html`<a href=${href} target="_blank" rel="noopener noreferrer">${children}</a>`
    : children;

/** One line of text with its `code` and its **bold** set apart. */
export const withMarks = (text) =>
  marked(text, /`([^`]+)`/, "code", (plain) => marked(plain, BOLD, "strong", (rest) => rest));

const marked = (text, pattern, tag, between) =>
  text.split(pattern).map((part, index) => (index % 2 ? h(tag, null, part) : between(part)));

import { html, useMemo } from "../core/dom.js";
import { words } from "../core/format.js";
import "../vendor/diff.js";

const DIFF_MILLISECONDS = 200;

/** Word by word, or as one removal and one addition where two long texts have little in common. */
export function Difference({ before, after }) {
  const parts = useMemo(
    () =>
      globalThis.Diff.diffWordsWithSpace(before, after, { timeout: DIFF_MILLISECONDS }) ?? [
        { removed: true, value: before },
        { added: true, value: after },
      ],
    [before, after],
  );
  return html`
    <div class="difference">
      ${parts.map(({ added, removed, value }) =>
        added ? html`<ins>${value}</ins>` : removed ? html`<del>${value}</del>` : value,
      )}
    </div>
  `;
}

const FIELDS = [
  "title",
  "type",
  "status",
  "tags",
  "links",
  "files",
  "code_terms",
  "sources",
  "occurred_at",
  "expires",
  "metadata",
];

function asText(value) {
  if (Array.isArray(value)) return value.map(asText).join(", ");
  if (value?.to) return `${value.kind} ${value.to}`;
  return value?.ref ?? (value && typeof value === "object" ? JSON.stringify(value) : (value ?? ""));
}

/** Every field in which two forms of a memory differ. */
export function Changes({ before, after }) {
  const isTitleFromText = [before, after].every((form) =>
    form.content.includes(form.title.replace(/…$/, "")),
  );
  const changed = FIELDS.filter(
    (name) =>
      asText(before[name]) !== asText(after[name]) &&
      !(name === "title" && isTitleFromText && before.content !== after.content),
  );
  return html`
    ${
      before.content !== after.content &&
      html`<${Difference} before=${before.content} after=${after.content} />`
    }
    ${changed.map(
      (name) => html`
        <div class="changed">
          <span class="muted">${words(name)}</span>
          <${Difference} before=${asText(before[name])} after=${asText(after[name])} />
        </div>
      `,
    )}
  `;
}

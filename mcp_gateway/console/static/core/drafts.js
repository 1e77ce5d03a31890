// What is typed into a form. It stays in this tab until it is sent or cancelled, wherever the owner goes.
import { useStore } from "./dom.js";
import { route } from "./route.js";
import { ofThisTab } from "./storage.js";

const drafts = ofThisTab("drafts");

const all = () => JSON.parse(drafts.value || "{}");

/**
 * `blank` holds what each field shows until it is edited. `edits` holds only the fields that were, so a form
 * never sends back a value that an agent has changed meanwhile. `basis` is what the first edit was made on.
 */
export function useDraft(name, blank = {}, basisNow = null) {
  useStore(drafts);
  const key = `${route.value.workspace} ${name}`;
  const current = () => all()[key] ?? { edits: {}, basis: basisNow };
  function save(draft) {
    drafts.set(JSON.stringify({ ...all(), [key]: Object.keys(draft.edits).length ? draft : undefined }));
  }
  function set(field, value) {
    const draft = current();
    if (value === blank[field]) delete draft.edits[field];
    else draft.edits[field] = value;
    save(draft);
  }
  const { edits, basis } = current();
  const values = { ...blank, ...edits };
  return {
    edits,
    values,
    basis,
    isBegun: Object.keys(edits).length > 0,
    set,
    rebase: (basis) => save({ ...current(), basis }),
    discard: () => save({ edits: {} }),
    /** The attributes of the control for a field. */
    bind: (field) =>
      typeof blank[field] === "boolean"
        ? { checked: values[field], onChange: ({ target }) => set(field, target.checked) }
        : { value: values[field], onInput: ({ target }) => set(field, target.value) },
    /** The form as it is just now, and a way to take that much away, leaving what is typed meanwhile. */
    take() {
      const sent = current().edits;
      const clear = () => save({ ...current(), edits: unsent(current().edits, sent, blank) });
      return { edits: sent, values: { ...blank, ...sent }, clear };
    },
  };
}

function unsent(edits, sent, blank) {
  const changed = Object.entries(edits).filter(([field, value]) => value !== sent[field]);
  return Object.fromEntries(
    changed.map(([field, value]) => {
      const goesOn = blank[field] === "" && sent[field] && value.startsWith(sent[field]);
      return [field, goesOn ? value.slice(sent[field].length).trimStart() : value];
    }),
  );
}

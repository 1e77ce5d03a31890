// Buttons, forms and their fields.
import { html, useId, useRef, useState } from "../core/dom.js";
import { capital } from "../core/format.js";
import { mayWrite } from "../core/rights.js";
import { Icon } from "./icons.js";
import { Problem } from "./outcomes.js";

/** Ignores presses while `disabled` or at work, and keeps the focus, which HTML's attribute would drop. */
export function Button({ onClick, disabled, children, ...attributes }) {
  const [isBusy, setBusy] = useState(false);
  async function press(event) {
    if (isBusy || disabled) return;
    setBusy(true);
    await Promise.resolve(onClick(event)).finally(() => setBusy(false));
  }
  return html`
    <button type="button" aria-disabled=${isBusy || disabled || null} onClick=${press} ...${attributes}>
      ${children}
    </button>
  `;
}

export const IconButton = ({ icon, label, ...attributes }) => html`
  <${Button} class="plain square" aria-label=${label} title=${label} ...${attributes}>
    <${Icon} name=${icon} />
  <//>
`;

export const IfWriter = ({ workspace, children }) => (mayWrite(workspace) ? children : null);

/**
 * `onSubmit(values, edits)` is given the `draft`, which is cleared once that has worked. A refusal shows
 * in the form, and what was typed stays.
 */
export function Form({ draft, onSubmit, children, ...attributes }) {
  const [failure, setFailure] = useState(null);
  const [isBusy, setBusy] = useState(false);
  const isSending = useRef(false); // A second Enter may come before the form is drawn again.
  async function submit(event) {
    event.preventDefault();
    if (isSending.current) return;
    isSending.current = true;
    setBusy(true);
    setFailure(null);
    const sent = draft?.take();
    try {
      if ((await onSubmit(sent?.values, sent?.edits)) !== NOT_SENT) sent?.clear();
    } catch (refusal) {
      setFailure(refusal);
    }
    isSending.current = false;
    setBusy(false);
  }
  const submitOnControlEnter = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit();
  return html`
    <form
      onSubmit=${submit}
      onKeyDown=${submitOnControlEnter}
      aria-busy=${isBusy}
      autocomplete="off"
      ...${attributes}
    >
      ${children}
      ${failure && html`<${Problem} of=${failure} />`}
    </form>
  `;
}

/** What `onSubmit` returns if the owner thought better of it. */
export const NOT_SENT = Symbol("not sent");

/** A form's last row. Cancel is the one thing that throws a draft away. */
export function FormActions({ action, draft, onCancel }) {
  function cancel() {
    draft.discard();
    onCancel?.();
  }
  return html`
    <div class="actions">
      <button class="primary">${action}</button>
      <button type="button" onClick=${cancel}>Cancel</button>
    </div>
  `;
}

export function Field({ label, as = "input", children, ...attributes }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      <${as} id=${id} ...${attributes}>${children}<//>
    </div>
  `;
}

export const options = (values) =>
  values.map((value) => html`<option value=${value}>${capital(value)}</option>`);

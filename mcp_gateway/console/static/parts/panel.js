import { html, useId, useLayoutEffect, useRef } from "../core/dom.js";
import { NO_PANEL, go, hrefWith } from "../core/route.js";
import { IconButton } from "./forms.js";

export const closePanel = () => go(hrefWith(NO_PANEL));

/** Beside the view where there is room. It is never modal, so that a list and the notice stay in reach. */
export function Panel({ label, subject, children }) {
  const [dialog, id] = [useRef(), useId()];
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element.show();
    return () => {
      element.close();
      opener?.focus({ preventScroll: true });
    };
  }, []);
  useLayoutEffect(() => {
    (dialog.current.querySelector("[data-first]") ?? dialog.current).focus();
    dialog.current.scrollTop = 0;
  }, [subject]);
  return html`
    <dialog ref=${dialog} class="panel" tabindex="-1" aria-labelledby=${id}>
      <header>
        <span id=${id}>${label}</span>
        <${IconButton} icon="close" label="Close" onClick=${closePanel} />
      </header>
      <div class="panel-body" key=${subject}>${children}</div>
    </dialog>
  `;
}

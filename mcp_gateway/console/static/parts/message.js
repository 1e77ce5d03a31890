// A message to one agent.
import { html } from "../core/dom.js";
import { useDraft } from "../core/drafts.js";
import { maySend, myName } from "../core/rights.js";
import { route } from "../core/route.js";
import { write } from "../core/writes.js";
import { Form } from "./forms.js";

/** `replyTo` is the id of the message that this answers. */
export function MessageForm({ to, label, replyTo = null, workspace = route.value.workspace }) {
  const draft = useDraft(`message ${to} ${replyTo}`, { message: "" });
  const send = ({ message }) =>
    write(
      "notify",
      { workspace, agent_id: to, sender: myName(), message, reply_to: replyTo },
      ({ task_id }) => `Your message is in the inbox of ${to}${task_id ? ", and on its task" : ""}.`,
    );
  if (!maySend())
    return html`<p class="muted">Only an admin sends as “owner”. Type your own name in the sidebar.</p>`;
  return html`
    <${Form} class="inline-form" draft=${draft} onSubmit=${send}>
      <textarea
        rows=${replyTo ? 1 : 3}
        aria-label=${label}
        placeholder=${replyTo ? "Your answer" : "Your message"}
        required
        ...${draft.bind("message")}
      />
      <button>${replyTo ? "Reply" : "Send"}</button>
    <//>
  `;
}

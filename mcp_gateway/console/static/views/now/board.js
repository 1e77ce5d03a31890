// The board's posts, and a line to add one.
import { html } from "../../core/dom.js";
import { useDraft } from "../../core/drafts.js";
import { quoted } from "../../core/format.js";
import { act, write } from "../../core/writes.js";
import { Form, IconButton, IfWriter, options } from "../../parts/forms.js";
import { withMarks } from "../../parts/markdown.js";
import { Ago, Avatar, Badge, Card, Empty } from "../../parts/widgets.js";

export const Board = ({ posts }) => html`
  <${Card} title="Board" total=${posts.length}>
    <${IfWriter}><${PostForm} /><//>
    ${posts.length === 0 && html`<${Empty}>Nothing was posted in the last day.<//>`}
    <ul class="rows">
      ${posts.map((post) => html`<${Post} key=${post.id} ...${post} />`)}
    </ul>
  <//>
`;

function PostForm() {
  const draft = useDraft("post", { kind: "note", text: "" });
  return html`
    <${Form} class="inline-form padded" draft=${draft} onSubmit=${(post) => write("post_to_board", post)}>
      <select aria-label="Kind of post" ...${draft.bind("kind")}>
        ${options(["note", "todo", "finding", "decision"])}
      </select>
      <input aria-label="Tell the fleet" placeholder="Tell the fleet" required ...${draft.bind("text")} />
      <button>Post</button>
    <//>
  `;
}

function Post({ id, kind, agent, text, files, at }) {
  const close = () =>
    act("post_to_board", { close: id }, () => `The post ${quoted(text || files.join(", "))} is closed.`);
  return html`
    <li class="entry">
      <${Avatar} name=${agent} />
      <div class="grow">
        <div class="chips">
          <bdi class="title">${agent}</bdi>
          <${Badge} of=${kind} />
          <span class="muted"><${Ago} at=${at} /></span>
        </div>
        ${text && html`<p class="user-text">${withMarks(text)}</p>`}
        ${files.length > 0 && html`<p class="chips">${files.map((file) => html`<code>${file}</code>`)}</p>`}
      </div>
      <${IfWriter}><${IconButton} icon="check" label="Close this post" onClick=${close} /><//>
    </li>
  `;
}

// Asking for a token. It is kept only once the gateway has accepted it.
import { html, useEffect, useRef } from "../core/dom.js";
import { read } from "../core/gateway.js";
import { token, wasRevoked } from "../core/session.js";
import { Form } from "../parts/forms.js";
import { Note } from "../parts/widgets.js";

export function SignIn() {
  const box = useRef();
  useEffect(() => void (document.title = "fleetlog"), []);
  async function signIn() {
    const bearer = box.current.value.trim();
    await read("list_expected_workspaces", { workspace: "" }, { bearer });
    wasRevoked.set("");
    token.set(bearer);
  }
  return html`
    <main class="sign-in">
      <${Form} class="card stack" onSubmit=${signIn}>
        <div class="brand">
          <img src="console/icon.svg" alt="" />
          <h1>fleetlog</h1>
        </div>
        <p>This gateway needs a token. It stays in this browser until you sign out.</p>
        ${wasRevoked.value && html`<${Note}>The gateway no longer accepts the token that you had.<//>`}
        <div class="field">
          <label for="token">Token</label>
          <input ref=${box} id="token" type="password" required autofocus />
        </div>
        <button class="primary">Sign in</button>
        <p class="muted">To make one: <code>fleetlog token create owner --scope admin</code></p>
      <//>
    </main>
  `;
}

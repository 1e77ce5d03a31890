// The hash chain, and verifying it. Only a verification gives a head, since that covers every workspace.
import { html, useState } from "../../core/dom.js";
import { clock, count } from "../../core/format.js";
import { read } from "../../core/gateway.js";
import { now, pulse } from "../../core/live.js";
import { route } from "../../core/route.js";
import { Command } from "../../parts/commands.js";
import { Button } from "../../parts/forms.js";
import { Icon } from "../../parts/icons.js";
import { Problem } from "../../parts/outcomes.js";
import { Note } from "../../parts/widgets.js";

export function Chain() {
  const { events, may_verify_log } = pulse.value;
  const [outcome, setOutcome] = useState(null);
  function verify() {
    setOutcome(null);
    return read("verify_log").then(
      (verdict) => setOutcome({ ...verdict, at: now() }),
      (failure) => setOutcome({ failure }),
    );
  }
  return html`
    <section class="card padded stack" aria-label="The chain">
      <div class="line wrap chain">
        <${Icon} name="shield" />
        <div class="grow">
          <p><strong>${count(events, "event")} in this workspace's chain.</strong></p>
          <p class="muted">
            The gateway checked each link as it read it.
            ${may_verify_log ? "Verifying gives a head to keep." : "An admin can verify the whole log."}
          </p>
        </div>
        ${may_verify_log && html`<${Button} onClick=${verify}>Verify the whole log<//>`}
      </div>
      <div class="stack tight" role="status">${outcome && html`<${Verdict} ...${outcome} />`}</div>
    </section>
  `;
}

function Verdict({ ok, problems, remark, events, workspaces, head, at, failure }) {
  if (failure) return html`<${Problem} of=${failure} />`;
  if (!ok) return html`<${Note} tone="red">${[...problems, remark].filter(Boolean).join("\n")}<//>`;
  const since = pulse.value.events - (workspaces[route.value.workspace] ?? 0);
  return html`
    <${Note} tone=${since > 0 ? "grey" : "green"}>
      At ${clock(at)} the log's ${count(events, "event")} were intact, and the projections equalled a
      fresh replay.
      ${since > 0 && `This does not cover the ${count(since, "event")} here since.`}
    <//>
    <p class="muted">Its head then, which <code>fleetlog verify --head</code> takes:</p>
    <${Command}>${head}<//>
  `;
}

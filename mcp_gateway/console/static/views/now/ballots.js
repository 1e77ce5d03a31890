// A ballot: its proposed change, the votes so far, and the owner's vote or ruling.
import { html } from "../../core/dom.js";
import { useDraft } from "../../core/drafts.js";
import { capital, quoted } from "../../core/format.js";
import { pulse } from "../../core/live.js";
import { isAdmin, mayWrite, myName } from "../../core/rights.js";
import { recordHref, route } from "../../core/route.js";
import { act } from "../../core/writes.js";
import { Changes } from "../../parts/diff.js";
import { Button } from "../../parts/forms.js";
import { Markdown, withMarks } from "../../parts/markdown.js";
import { Badge, TimeLeft } from "../../parts/widgets.js";

const VOTED = { approve: "for", reject: "against", abstain: "to abstain on" };
// The effects that the row shows anyway: the text, its title and the reason.
const SHOWN_ANYWAY = /^(?:Adds the |(?:Adds|Removes|Replaces|Titles it) “|Why: )/;

export function Ballot({ ballot, children }) {
  const { memory_id, type, title, content, changes, for_owner } = ballot;
  const form = { type, title, content, ...ballot.before };
  return html`
    <li class="ballot">
      ${children}
      <div class="line">
        <${Badge} of=${type} />
        ${ballot.workspace !== route.value.workspace && html`<${Badge} of=${ballot.workspace} />`}
        <a class="title grow" href=${recordHref(memory_id)} data-row>${withMarks(title)}</a>
        ${!for_owner && html`<span class="muted"><${TimeLeft} until=${ballot.closes_at} /></span>`}
      </div>
      ${
        Object.keys(changes).length
          ? html`<${Changes} before=${form} after=${{ ...form, ...changes }} />`
          : content !== title && html`<${Markdown} text=${content} />`
      }
      <${Effects} ballot=${ballot} />
      ${
        (!children || ballot.reason) &&
        html`
        <p class="muted">
          Opened by <bdi>${ballot.opened_by}</bdi> ${ballot.reason && `· ${ballot.reason}`}
        </p>
      `
      }
      ${!for_owner && html`<${Votes} ballot=${ballot} />`}
      ${
        isAdmin(ballot.workspace)
          ? for_owner
            ? html`<${Ruling} ballot=${ballot} labels=${["Approve", "Reject"]} />`
            : html`
              <details open=${!mayVote(ballot)}>
                <summary>Decide it yourself, whatever the votes</summary>
                <${Ruling} ballot=${ballot} labels=${["Settle as approved", "Settle as rejected"]} />
              </details>
            `
          : for_owner && html`<p class="muted">Deciding it takes an admin's token.</p>`
      }
    </li>
  `;
}

/** What approval does besides changing the text, such as retiring another rule. */
function Effects({ ballot: { effects, memory_id } }) {
  const unseen = effects.filter((effect) => !SHOWN_ANYWAY.test(effect));
  const linked = (effect) =>
    effect
      .replace(` [${memory_id}]`, "")
      .split(/(?<=^[^“]*)\[([^\]\s]+)\]/)
      .map((part, index) => (index % 2 ? html`<a href=${recordHref(part)}>${part}</a>` : withMarks(part)));
  return (
    unseen.length > 0 &&
    html`
      <div>
        <strong>If approved</strong>
        ${unseen.map((effect) => html`<p>${linked(effect)}</p>`)}
      </div>
    `
  );
}

const mayVote = ({ workspace, guarded, named_voters }) =>
  mayWrite(workspace) &&
  (!guarded || pulse.value.is_verified) &&
  (named_voters.length === 0 || named_voters.includes(myName()));

/** Names the ballot, so that a press never reaches a later one on the same memory. */
const thisBallot = ({ workspace, memory_id, n }) => ({ workspace, memory_id, ballot_n: n });

function Votes({ ballot }) {
  const votes = Object.entries(ballot.verdicts);
  const approvals = votes.filter(([, verdict]) => verdict === "approve").length;
  const vote = (verdict) =>
    act(
      "vote",
      { ...thisBallot(ballot), verdict },
      ({ status }) =>
        `You voted ${VOTED[verdict]} ${quoted(ballot.title)}, as ${myName()}. The ballot is ${status}.`,
    );
  const voteButton = (verdict) => html`
    <${Button}
      class=${verdict === "approve" ? "primary" : ""}
      aria-pressed=${ballot.verdicts[myName()] === verdict}
      onClick=${() => vote(verdict)}
    >
      ${capital(verdict)}
    <//>
  `;
  return html`
    <div class="line wrap">
      <div class="chips grow">
        <strong>${approvals} of ${ballot.needed} needed</strong>
        ${votes.map(([name, verdict]) => html`<${Badge} of=${verdict}><bdi>${name}</bdi> ${verdict}s<//>`)}
        ${
          ballot.waiting_for.length > 0 &&
          html`<span class="muted">${ballot.waiting_for.length} to vote</span>`
        }
      </div>
      ${
        mayVote(ballot)
          ? html`<div class="actions">${Object.keys(VOTED).map(voteButton)}</div>`
          : mayWrite(ballot.workspace) &&
            html`
            <span class="muted">
              ${ballot.guarded ? "Only agents with tokens of their own vote." : "Only its named voters vote."}
            </span>
          `
      }
    </div>
  `;
}

function Ruling({ ballot, labels: [approve, reject] }) {
  const draft = useDraft(`ruling ${ballot.workspace} ${ballot.n}`, { reason: "" });
  async function settle(verdict) {
    const args = { ...thisBallot(ballot), verdict, reason: draft.values.reason || null };
    if (await act("settle_ballot", args, ({ status }) => `${capital(status)} ${quoted(ballot.title)}.`))
      draft.discard();
  }
  return html`
    <div class="inline-form">
      <input aria-label="Your reason" placeholder="Your reason, if any" ...${draft.bind("reason")} />
      <${Button} class=${ballot.for_owner ? "primary" : ""} onClick=${() => settle("approve")}>${approve}<//>
      <${Button} onClick=${() => settle("reject")}>${reject}<//>
    </div>
  `;
}

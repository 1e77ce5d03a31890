// Who the owner is to the gateway, and what they may do. A button that could only be refused is not drawn.
import { pulse } from "./live.js";
import { ownerName } from "./session.js";

/** A token that is bound to an agent leaves no choice of name. */
export const myName = () => pulse.value?.token_agent ?? (ownerName.value || "owner");

export const mayWrite = (workspace) =>
  workspace === "global" ? pulse.value.may_write_global : pulse.value.may_write;

/** Agents take a message from `owner` for the owner's word, so not every token may send one. */
export const maySend = () =>
  myName().toLowerCase() !== "owner" || pulse.value.scope === "admin" || pulse.value.is_verified;

export const isAdmin = (workspace) => pulse.value.scope === "admin" && mayWrite(workspace);

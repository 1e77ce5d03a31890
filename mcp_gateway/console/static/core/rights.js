// Who the owner is to the gateway, and what they may do. A button that could only be refused is not drawn.
import { pulse } from "./live.js";
import { ownerName } from "./session.js";

/** A token that is bound to an agent leaves no choice of name. */
export const myName = () => pulse.value?.token_agent ?? (ownerName.value || "owner");

export const mayWrite = (workspace) =>
  workspace === "global" ? pulse.value.may_write_global : pulse.value.may_write;

export const isAdmin = (workspace) => pulse.value.scope === "admin" && mayWrite(workspace);

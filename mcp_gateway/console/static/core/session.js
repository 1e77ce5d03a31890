// Who uses this browser. Signing out in one tab starts every tab afresh, with nothing of that user left.
import { Store } from "./dom.js";
import { clearThisTab, ofThisTab, shared } from "./storage.js";

export const token = shared("token");
export const ownerName = shared("name");
export const lastWorkspace = shared("workspace");
/** Counts the sign-outs, so that whatever a tab kept can be told from an earlier user's. */
export const signOuts = shared("sign-outs");
export const needsToken = new Store(false);
export const wasRevoked = ofThisTab("revoked");

const tabsUser = ofThisTab("user");

export function signOut({ isRevoked = false } = {}) {
  for (const store of [token, ownerName, lastWorkspace]) store.set("");
  signOuts.set(String(Number(signOuts.value) + 1));
  if (isRevoked) wasRevoked.set("true");
}

function clearEarlierUser() {
  clearThisTab();
  tabsUser.set(signOuts.value);
}

// Only a new page is sure to hold nothing: no reply on its way, no notice, no half-drawn view.
signOuts.subscribe(() => {
  clearEarlierUser();
  history.replaceState(null, "", location.pathname);
  location.reload();
});
token.subscribe(() => needsToken.set(!token.value));
if (tabsUser.value !== signOuts.value) clearEarlierUser();

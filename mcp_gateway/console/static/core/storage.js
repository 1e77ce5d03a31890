// Values that outlast a page. A browser that blocks storage keeps them for as long as the page is open.
import { Store } from "./dom.js";

const tabsStores = [];

/** A text that every tab of this browser shares. A change in one tab reaches the others at once. */
export function shared(name) {
  const store = stored("localStorage", name);
  const catchUp = () => {
    const latest = attempt(() => localStorage.getItem(`fleetlog.${name}`) ?? "") ?? store.value;
    if (latest !== store.value) store.set(latest);
  };
  addEventListener("storage", catchUp);
  addEventListener("pageshow", catchUp); // A page that Back brings back has missed those events.
  return store;
}

/** A text that this tab keeps through a reload. */
export function ofThisTab(name) {
  tabsStores.push(stored("sessionStorage", name));
  return tabsStores.at(-1);
}

export function clearThisTab() {
  for (const store of tabsStores) store.set("");
  attempt(() => sessionStorage.clear());
}

function stored(area, name) {
  const key = `fleetlog.${name}`;
  const store = new Store(attempt(() => window[area].getItem(key)) ?? "");
  store.subscribe(() =>
    attempt(() => (store.value ? window[area].setItem(key, store.value) : window[area].removeItem(key))),
  );
  return store;
}

function attempt(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

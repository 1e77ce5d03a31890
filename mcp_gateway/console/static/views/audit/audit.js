// The log itself: its events, its chain, the workspace as it stood, and SQL.
import { html } from "../../core/dom.js";
import { Tabs, currentTab } from "../../parts/navigation.js";
import { Heading } from "../../parts/widgets.js";
import { Replay } from "./replay.js";
import { Sql } from "./sql.js";
import { Timeline } from "./timeline.js";

const TABS = {
  "": { title: "Timeline", Tab: Timeline },
  replay: { title: "As it stood", Tab: Replay },
  sql: { title: "SQL", Tab: Sql },
};

export const Audit = () => html`
  <${Heading} title="Audit" about="Every change is an event in one hash chain: who did what, when and why." />
  <${Tabs} tabs=${TABS} />
  <${currentTab(TABS).Tab} />
`;

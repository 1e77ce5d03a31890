// The views, in the sidebar's order. `total` is the number beside a view's name.
import { Agents } from "../views/agents/agents.js";
import { Audit } from "../views/audit/audit.js";
import { ContextPack } from "../views/context/context.js";
import { Decisions } from "../views/decisions/decisions.js";
import { Graph } from "../views/graph/graph.js";
import { Memory } from "../views/memory/memory.js";
import { totalOf } from "../views/now/concerns.js";
import { Now } from "../views/now/now.js";
import { Work } from "../views/work/work.js";

const openTasks = ({ tasks }) => (tasks.pending ?? 0) + (tasks.in_progress ?? 0) + (tasks.blocked ?? 0);

export const VIEWS = [
  { name: "now", title: "Now", View: Now, total: (_, status) => status && totalOf(status) },
  { name: "memory", title: "Memory", View: Memory },
  { name: "decisions", title: "Decisions", View: Decisions },
  { name: "graph", title: "Graph", View: Graph },
  { name: "work", title: "Work", View: Work, total: openTasks },
  { name: "agents", title: "Agents", View: Agents },
  { name: "context", title: "Context pack", View: ContextPack },
  { name: "audit", title: "Audit", View: Audit },
];

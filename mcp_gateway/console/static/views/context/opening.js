// The start hook's text, in parts. Tests hold this to `fleetlog.hooks.introduction.opening_text`.

export const HOOK_BYTES_MAX = 9500;
const BRIEFED =
  "You are briefed, so skip the opening get_context, get_delta and get_inbox. News will come to you.";
const TOO_MANY_RULES =
  "The rules are too long to give here. Call get_context now, before any work, to read them all:";
const AND_MORE = "\n(and more)";
const TITLE_WIDTH = 100;

export const bytesOf = (text) => new TextEncoder().encode(text).length;
const joined = (parts) => parts.map(({ text }) => text).join("\n\n");
export const sizeOf = (parts) => bytesOf(joined(parts));

/** `cutting` says what the hook had to leave out, if anything. */
export function opening({ workspace, rules, profile, introduction, pack, settings }) {
  const standing = [...rules, ...profile];
  const hello = `You are in the fleetlog workspace ${workspace}.`;
  const filled = (parts) => parts.filter(({ text }) => text);
  const partsOf = (greeting, section, background) =>
    filled([
      { name: "Greeting", tone: "grey", text: greeting },
      { name: "Rules and preferences", tone: "red", text: section },
      ...background,
    ]);
  const whole = standing.length
    ? ["Rules and standing preferences:", ...standing.map(inFull)].join("\n")
    : "";
  const background = filled([
    { name: "Memories and open threads", tone: "teal", text: introduction },
    { name: "Context pack", tone: "blue", text: settings.context_pack ? pack : "" },
  ]);
  let parts = partsOf(`${hello} ${BRIEFED}`, whole, background);
  if (sizeOf(parts) <= HOOK_BYTES_MAX) return { parts };

  const kept = cut(joined(background), Math.floor((HOOK_BYTES_MAX * 2) / 3));
  const shorter =
    kept === joined(background) ? background : [{ name: "Memories and pack", tone: "teal", text: kept }];
  parts = partsOf(`${hello} ${BRIEFED}`, whole, shorter);
  if (sizeOf(parts) <= HOOK_BYTES_MAX) return { parts, cutting: "cuts the memories and the pack short" };

  const titles = [TOO_MANY_RULES, ...standing.map(({ id, title }) => `- [${id}] ${oneLine(title)}`)].join(
    "\n",
  );
  const room = HOOK_BYTES_MAX - sizeOf(partsOf(hello, "-", shorter));
  return { parts: partsOf(hello, cut(titles, room), shorter), cutting: "gives the rules by title only" };
}

const inFull = ({ id, title, content }) =>
  `- [${id}] ${content.includes(title.replace(/[….]+$/, "")) ? content : `${title}: ${content}`}`;

function oneLine(title) {
  const letters = [...title];
  return letters.length <= TITLE_WIDTH
    ? title
    : `${letters
        .slice(0, TITLE_WIDTH - 1)
        .join("")
        .trimEnd()}…`;
}

function cut(text, bytesMax) {
  if (bytesOf(text) <= bytesMax) return text;
  const { read: length } = new TextEncoder().encodeInto(text, new Uint8Array(bytesMax - AND_MORE.length));
  const kept = text.slice(0, length);
  return (kept.slice(0, Math.max(kept.lastIndexOf("\n"), 0)) || kept) + AND_MORE;
}

// What the pointer does anywhere on the page.
import { tell } from "./notices.js";

const REACTION_MILLISECONDS = 600;
const SCROLL_MILLISECONDS = 1000;

let pressed = null;
let arrivedAt = -Infinity; // When the page last moved a button under the mouse, which has rested since.
let wheeledAt = -Infinity;

/** A double click is one gesture. Its second click would land on whatever the first has moved there. */
function isSecondClick(event) {
  const control = event.target.closest("a, button");
  const isHarmless = control === pressed && control?.matches("a, [data-repeats]");
  if (event.detail <= 1) pressed = control;
  return event.detail > 1 && control && !isHarmless;
}

/** If it was the mouse that moved, a `pointermove` follows and takes this back. */
function noteArrival({ target, relatedTarget, pointerType, timeStamp }) {
  const button = target.closest("button");
  const isNew = button && !button.contains(relatedTarget);
  if (isNew && pointerType === "mouse" && timeStamp - wheeledAt > SCROLL_MILLISECONDS) arrivedAt = timeStamp;
}

/** A click that comes too soon after that was meant for what was there before. */
const isOvertaken = ({ detail, target, timeStamp }) =>
  detail > 0 && target.closest("button") && timeStamp - arrivedAt < REACTION_MILLISECONDS;

function dropStrayClick(event) {
  if (!isSecondClick(event)) {
    if (!isOvertaken(event)) return;
    tell("The page moved just as you clicked, so nothing was done.", "amber");
  }
  event.preventDefault();
  event.stopPropagation();
}

/** A line that is cut short shows the whole of its text under the pointer. */
function titleWhatIsCut({ target }) {
  const line = target.closest(".clip");
  if (line) line.title = line.scrollWidth > line.clientWidth ? line.textContent : "";
}

addEventListener("click", dropStrayClick, { capture: true });
addEventListener("pointerover", noteArrival);
addEventListener("pointermove", () => (arrivedAt = -Infinity));
addEventListener("wheel", ({ timeStamp }) => (wheeledAt = timeStamp), { passive: true });
addEventListener("pointerover", titleWhatIsCut);

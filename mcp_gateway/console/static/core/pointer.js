// What the pointer does anywhere on the page.

let pressed = null;

/** A double click is one gesture. Its second click would land on whatever the first has moved there. */
function dropSecondClick(event) {
  const control = event.target.closest("a, button");
  const isHarmless = control === pressed && control?.matches("a, [data-repeats]");
  if (event.detail <= 1) pressed = control;
  else if (control && !isHarmless) {
    event.preventDefault();
    event.stopPropagation();
  }
}

/** A line that is cut short shows the whole of its text under the pointer. */
function titleWhatIsCut({ target }) {
  const line = target.closest(".clip");
  if (line) line.title = line.scrollWidth > line.clientWidth ? line.textContent : "";
}

addEventListener("click", dropSecondClick, { capture: true });
addEventListener("pointerover", titleWhatIsCut);

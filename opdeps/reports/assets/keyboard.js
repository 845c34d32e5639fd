// Keeps the page usable by keyboard. The map and the table are one Tab stop each.

const PAGE_STEP = 10;

// Makes `stop` the only one of `items` that Tab reaches.
function setTabStop(items, stop) {
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;
}

// Lets the arrow keys move among a container's links. `linkAt` may have to draw the one asked for,
// and `firstDrawn` says how many come before those that are drawn.
function moveWithArrows(container, count, linkAt, firstDrawn = () => 0) {
  const drawn = () => [...container.querySelectorAll("a")];
  container.addEventListener("focusin", ({ target }) => target.matches("a") && setTabStop(drawn(), target));
  container.addEventListener("keydown", (event) => {
    const moves = { ArrowDown: 1, ArrowRight: 1, PageDown: PAGE_STEP, End: Infinity };
    Object.assign(moves, { ArrowUp: -1, ArrowLeft: -1, PageUp: -PAGE_STEP, Home: -Infinity });
    const index = drawn().indexOf(event.target);
    if (index < 0 || !moves[event.key] || hasModifier(event)) return;
    event.preventDefault();
    linkAt(Math.max(0, Math.min(count() - 1, firstDrawn() + index + moves[event.key]))).focus();
  });
}

const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;

// Runs `draw`. If that replaces the element with the focus, its section's Tab stop takes over.
function keepingFocus(draw) {
  const focused = document.activeElement;
  const section = focused?.closest("section, header");
  draw();
  if (!section || focused.isConnected) return;
  const stop = section.querySelector("a[tabindex='0']") ?? section.querySelector("h1, h2");
  stop.focus({ preventScroll: true });
}

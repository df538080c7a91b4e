// Whatever scrolls sideways must say so, and must take the keyboard's focus, or its far end could not be reached.
const SCROLLERS = "article :is(pre, .math, .output, .pst-scrollable-table-container)";

function markScroller(box) {
  const overhang = box.matches("span") ? 4 : 1; // an italic letter leans out of its box
  const hidden = box.scrollWidth - box.clientWidth;
  if (hidden > overhang) box.tabIndex = 0;
  box.classList.toggle("scrolls", hidden > overhang);
  box.classList.toggle("has-more", hidden - box.scrollLeft > overhang);
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  const markAll = () => document.querySelectorAll(SCROLLERS).forEach(markScroller);
  new ResizeObserver(() => requestAnimationFrame(markAll)).observe(document.querySelector("article"));
  document.addEventListener("scroll", ({ target }) => target.matches?.(SCROLLERS) && markScroller(target), true);
  markAll();
});

// myst-nb gives every folded cell the same label. Without it, a screen reader says the words that are shown.
addEventListener("DOMContentLoaded", () => {
  for (const summary of document.querySelectorAll("article summary")) summary.removeAttribute("aria-label");
});

// On a phone the contents are in a drawer, which would go on covering the section that was chosen.
addEventListener("click", ({ target }) => target.closest("dialog a[href]")?.closest("dialog").close(), true);

// From disk, a browser would show a notebook's JSON. The script beside the notebook calls saveFile instead.
function saveFile(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  link.download = name;
  link.click();
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href*='_sources/'][href$='.ipynb']");
  if (!link) return;
  link.download = "";
  if (location.protocol !== "file:") return;
  event.preventDefault();
  document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
});

"use strict";
const slides = [...document.querySelectorAll(".slide")];
const tabs = [...document.querySelectorAll("#tabs button")];
const [back, next, position, count, stage, download] =
  ["back", "next", "position", "count", "stage", "download"].map((id) => document.getElementById(id));
// A graph shrinks this far to fit, and then scrolls, so its text stays legible.
const LEAST_SCALE = 0.75;

// A slide that asks a question is two steps: without its answer, then with it.
const steps = slides.flatMap((slide, index) =>
  (slide.classList.contains("asks") ? [false, true] : [true]).map((answered) => ({ index, answered })));
let current = 0;
let illustrated;

function show(wanted) {
  current = Math.max(0, Math.min(steps.length - 1, wanted));
  const { index, answered } = steps[current];
  // A passage is some narration and the inputs up to the next.
  const passage = slides.findLastIndex((slide, at) => at <= index && slide.querySelector(".said"));
  slides.forEach((slide, at) => {
    slide.classList.toggle("future", at > index);
    slide.classList.toggle("earlier", at < (passage < 0 ? index : passage));
    slide.classList.toggle("unanswered", at === index && !answered);
  });
  // The pictures would give the answer away, so they wait for it too.
  illustrated = slides.findLast((slide, at) => at < index + Number(answered) && slide.dataset.figures);
  showPicture(Number(illustrated?.dataset.front));
  position.value = current + 1;
  count.value = `${current + 1} / ${steps.length}`;
  back.disabled = current === 0;
  next.disabled = current === steps.length - 1;
  next.textContent = answered ? next.dataset.next : next.dataset.answer;
  bringIntoView(slides[index], slides[Math.max(passage, 0)]);
  if (location.hash !== `#${current + 1}`) location.replace(`#${current + 1}`);
}

function showPicture(panel) {
  const [figures, changed] = ["figures", "changed"].map((list) => JSON.parse(illustrated?.dataset[list] ?? "[]"));
  tabs.forEach((tab, at) => {
    tab.setAttribute("aria-pressed", at === panel);
    tab.classList.toggle("changed", changed[at] === true);
    tab.disabled = !illustrated;
  });
  const picture = document.querySelector(`#figure-${figures[panel]} > .picture`);
  stage.replaceChildren(picture?.cloneNode(true) ?? "");
}

// Shows as much of the passage as fits without pushing the new slide out. Only the page's own panes scroll, so a
// blog that embeds it stays where it is.
function bringIntoView(slide, passage) {
  const article = document.querySelector("article");
  const pane = getComputedStyle(article).overflowY === "auto" ? article : article.parentElement;
  const top = (element) => element.getBoundingClientRect().top - pane.getBoundingClientRect().top + pane.scrollTop;
  const end = top(slide) + slide.offsetHeight + 16 - pane.clientHeight;
  pane.scrollTop = Math.min(top(slide) - 8, Math.max(end, top(passage) - pane.clientHeight));
}

function followAddress() {
  show((parseInt(location.hash.slice(1), 10) || 1) - 1);
}

const moves = { ArrowRight: 1, PageDown: 1, " ": 1, ArrowLeft: -1, PageUp: -1, b: -1, Home: -Infinity, End: Infinity };
addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
  const isElsewhere = pressesButton || event.target.matches("summary") || document.querySelector(":popover-open");
  if (!Object.hasOwn(moves, event.key) || isElsewhere || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(current + moves[event.key]);
});
back.addEventListener("click", () => show(current - 1));
next.addEventListener("click", () => show(current + 1));
position.addEventListener("input", () => show(position.value - 1));
addEventListener("hashchange", followAddress);
tabs.forEach((tab, at) => tab.addEventListener("click", () => showPicture(at)));

download.download = document.querySelector("#source code").textContent;
download.href = URL.createObjectURL(new Blob([document.querySelector("#source pre").textContent]));
for (const graph of document.querySelectorAll(".canvas > svg")) {
  graph.style.minWidth = `${graph.getAttribute("width") * LEAST_SCALE}px`;
}
// A page has no runtime to ask, so nothing in its pictures is a button.
for (const thing of document.querySelectorAll("[data-inspect]")) {
  ["data-inspect", "tabindex", "role"].forEach((name) => thing.removeAttribute(name));
}
for (const output of document.querySelectorAll(".output")) {
  const columns = output.textContent.split("\n").reduce((most, line) => Math.max(most, line.length), 1);
  output.style.setProperty("--columns", Math.min(columns, 80));
  output.tabIndex = 0;
}
position.max = steps.length;
document.body.classList.add("stepping");
followAddress();

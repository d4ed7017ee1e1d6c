// The live queue. While someone is using the list, no row in it moves.

import { follow, isShortcut } from "./console.js";

const IDLE_MS = 15000;
const queue = document.getElementById("queue");
const catchUp = document.getElementById("catch-up");
const wholeList = document.getElementById("whole-list");
const rowsOf = (root) => [...root.querySelectorAll("tbody tr")];
const ticked = () => queue.querySelectorAll("[name=action]:checked");

// The list as the server last gave it, while the screen still shows an older one.
let latest = null;
let lastActive = performance.now();
const rendered = new Map(rowsOf(queue).map((row) => [row.id, row.innerHTML]));

for (const type of ["pointermove", "pointerdown", "keydown", "scroll"]) {
  addEventListener(type, () => (lastActive = performance.now()), { passive: true });
}

function inUse() {
  const touched = queue.matches(":hover, :focus-within") || ticked().length > 0;
  return rowsOf(queue).length > 0 && (touched || performance.now() - lastActive < IDLE_MS);
}

function keepingPlace(change) {
  const chosen = new Set([...ticked()].map((box) => box.value));
  const focused = document.activeElement.closest("tbody tr")?.id;
  change();
  for (const box of queue.querySelectorAll("[name=action]")) {
    box.checked = wholeList?.checked || chosen.has(box.value);
  }
  if (focused && !queue.contains(document.activeElement)) {
    document.getElementById(focused)?.querySelector("a").focus({ preventScroll: true });
  }
  countTicks();
}

function showLatest() {
  rendered.clear();
  for (const row of rowsOf(latest)) rendered.set(row.id, row.innerHTML);
  keepingPlace(() => document.getElementById("rows").replaceWith(latest));
  latest = null;
  catchUp.hidden = true;
  document.getElementById("start")?.toggleAttribute("hidden", !rowsOf(queue).length);
}

// Rows change where they stand, those that left are struck out, and new ones join only at the end.
function mergeLatest() {
  const fresh = rowsOf(latest);
  const byId = new Map(fresh.map((row) => [row.id, row]));
  const shown = rowsOf(queue);
  const lastKnown = fresh.findLastIndex((row) => rendered.has(row.id));
  // New text may wrap otherwise, and would push the rows below.
  const heights = shown.map((row) => `${row.getBoundingClientRect().height}px`);
  for (const row of shown) {
    const now = byId.get(row.id);
    row.classList.toggle("gone", !now);
    if (!now) {
      row.querySelector("[name=action]")?.remove();
      row.querySelector(".flags").textContent = "No longer in this list";
      rendered.set(row.id, "");
    } else if (rendered.get(row.id) !== now.innerHTML) {
      rendered.set(row.id, now.innerHTML);
      row.replaceWith(now.cloneNode(true));
    }
  }
  rowsOf(queue).forEach((row, index) => (row.style.height = heights[index]));
  // A pager below the rows would be pushed down.
  for (const row of queue.querySelector(".pager") ? [] : fresh.slice(lastKnown + 1)) {
    rendered.set(row.id, row.innerHTML);
    queue.querySelector("tbody").append(row.cloneNode(true));
  }
  const unseen = fresh.filter((row) => !rendered.has(row.id)).length;
  const gone = shown.filter((row) => !byId.has(row.id)).length;
  const morePages = latest.querySelector(".pager") && !queue.querySelector(".pager");
  catchUp.hidden = !unseen && !gone && !morePages;
  catchUp.lastChild.textContent = unseen ? `Show ${unseen} new` : "Update the list";
}

document.getElementById("queue-poll").addEventListener("htmx:afterRequest", ({ detail }) => {
  const reply = new DOMParser().parseFromString(detail.xhr.responseText, "text/html");
  if (!reply.getElementById("rows")) return;
  for (const id of ["tabs", "totals"]) {
    const [old, fresh] = [document, reply].map((page) => page.getElementById(id));
    if (old.innerHTML !== fresh.innerHTML && !old.matches(":focus-within")) {
      old.replaceChildren(...fresh.childNodes);
    }
  }
  latest = reply.getElementById("rows");
  if (inUse()) {
    keepingPlace(mergeLatest);
  } else {
    showLatest();
    showBatches(reply.getElementById("batches"));
  }
});

// They stand above the rows, so one that comes or goes would move them.
function showBatches(fresh) {
  const old = document.getElementById("batches");
  if (old.outerHTML !== fresh.outerHTML && !old.matches(":focus-within")) old.replaceWith(fresh);
}

catchUp.addEventListener("click", showLatest);

function countTicks() {
  if (!wholeList) return;
  const count = ticked().length;
  const isWholePage = count > 0 && count === queue.querySelectorAll("[name=action]").length;
  wholeList.checked &&= isWholePage && Boolean(queue.querySelector(".pager"));
  const tickAll = document.getElementById("tick-all");
  if (tickAll) tickAll.checked = isWholePage;
  const words = wholeList.checked ? "Every page" : count;
  document.getElementById("chosen").textContent = `${words} selected`;
  // A hidden button has no shortcut.
  for (const button of queue.querySelectorAll("[name=decision]")) button.hidden = !count;
}
// Going back in the browser brings ticks back.
addEventListener("pageshow", countTicks);

queue.addEventListener("change", ({ target }) => {
  if (target.id === "tick-all" || target === wholeList) {
    for (const box of queue.querySelectorAll("[name=action]")) box.checked = target.checked;
  }
  countTicks();
});

queue.addEventListener("click", ({ target }) => {
  if (target.closest("a, .tick") || !getSelection().isCollapsed) return;
  target.closest("tbody tr")?.querySelector("a").click();
});

// Empty filters stay out of the URL.
document.querySelector(".finder").addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value.trim()) formData.delete(name);
});

document.addEventListener("keydown", (event) => {
  const rows = rowsOf(queue);
  const current = document.activeElement.closest("tbody tr");
  if (event.key === "Enter" && event.target.name === "action") {
    event.preventDefault();
    current.querySelector("a").click();
  }
  if (!isShortcut(event) || !rows.length) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const next = current ? (rows[rows.indexOf(current) + step] ?? current) : rows[0];
    next.querySelector("a").focus({ preventScroll: true });
    next.scrollIntoView({ block: "nearest" });
  }
  if (event.key === "o" && !event.repeat) follow((current ?? rows[0]).querySelector("a"));
  if (event.key === "*" && !event.repeat) wholeList?.click();
  if (event.key === "x" && !event.repeat) current?.querySelector("[name=action]")?.click();
});

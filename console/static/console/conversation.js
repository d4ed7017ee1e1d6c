// Finding text in a transcript. With nothing typed, the arrows step through its highlights.

const MAX_MATCHES = 1000;
const [LEAST_HEIGHT, MOST_HEIGHT] = [150, 380];
const $ = (selector) => document.querySelector(selector);
let matches = [];
// Counted from the end, where reading starts. -1 before the first step.
let current = -1;

function rangesIn(turn, pattern) {
  const found = [...turn.textContent.matchAll(pattern)].slice(-MAX_MATCHES);
  if (!found.length) return [];
  // A match may run across highlights, and so across text nodes.
  const [nodes, walker] = [[], document.createTreeWalker(turn, NodeFilter.SHOW_TEXT)];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  let [at, passed] = [0, 0];
  const locate = (offset) => {
    while (offset > passed + nodes[at].length) passed += nodes[at++].length;
    return [nodes[at], offset - passed];
  };
  return found.map(({ index, 0: text }) => {
    const range = new Range();
    range.setStart(...locate(index));
    range.setEnd(...locate(index + text.length));
    return range;
  });
}

function around(mark) {
  const range = new Range();
  range.selectNodeContents(mark.firstChild);
  return range;
}

function search() {
  const wanted = $("#find").value.trim();
  const pattern = new RegExp(wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"), "giu");
  [matches, current] = [[], -1];
  for (const turn of [...$("#transcript").querySelectorAll(".prose")].reverse()) {
    const ranges = wanted ? rangesIn(turn, pattern) : [...turn.querySelectorAll("mark")].map(around);
    if (matches.push(...ranges.reverse()) >= MAX_MATCHES) break;
  }
  CSS.highlights.set("found", new Highlight(...(wanted ? matches : [])));
  CSS.highlights.delete("current");
  $("#found").textContent = wanted ? `${total()} found` : "";
}

const total = () => `${matches.length}${matches.length >= MAX_MATCHES ? "+" : ""}`;

function step(by) {
  if (!matches.length) return;
  current = current < 0 ? 0 : (current - by + matches.length) % matches.length;
  const [range, box] = [matches[current], $("#transcript")];
  range.startContainer.parentElement.closest("#transcript details")?.setAttribute("open", "");
  CSS.highlights.set("current", new Highlight(range));
  const below = range.getBoundingClientRect().top - box.getBoundingClientRect().top;
  box.scrollTop += below - box.clientHeight / 2;
  $("#found").textContent = `${matches.length - current} of ${total()}`;
}

document.addEventListener("input", ({ target }) => {
  if (target.id !== "find") return;
  search();
  if (target.value.trim()) step(-1);
});

document.addEventListener("keydown", ({ target, key, shiftKey, isComposing }) => {
  if (target.id === "find" && key === "Enter" && !isComposing) step(shiftKey ? 1 : -1);
});

document.addEventListener("focusin", ({ target }) => {
  if (target.id === "find") $("#conversation").scrollIntoView({ block: "nearest" });
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".find-turns [data-step]");
  if (button) step(Number(button.dataset.step));
});

// Its last turn matters most, so it ends above the window's edge if there is room for that.
function fit() {
  const box = $("#transcript");
  const room = innerHeight - scrollY - box.getBoundingClientRect().top - 8;
  if (room >= LEAST_HEIGHT) box.style.setProperty("--room", `${Math.min(room, MOST_HEIGHT)}px`);
}

// A live update draws the transcript anew. The reader keeps their place unless it has changed.
let before = null;

document.addEventListener("htmx:beforeSwap", () => {
  const box = $("#transcript");
  const open = [...(box?.querySelectorAll("details") ?? [])].map((fold) => fold.open);
  before = box && { box, open, top: box.scrollTop };
});

document.addEventListener("htmx:afterSwap", () => {
  const box = $("#transcript");
  if (!box || box === before?.box) return;
  fit();
  if (box.dataset.version === before?.box.dataset.version) {
    box.querySelectorAll("details").forEach((fold, at) => (fold.open = before.open[at]));
    box.scrollTop = before.top;
  }
  search();
});

if ($("#transcript")) {
  fit();
  search();
}

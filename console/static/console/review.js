// The review page. Approving takes two different keys, so no held or doubled key can do it.

import { isShortcut, toast } from "./console.js";

// Matches the `settle` animation, which does the same for the mouse.
const SETTLE_MS = 800;
const $ = (selector) => document.querySelector(selector);
const verb = (name) => $(`#decide button[value=${name}]`);
const reason = () => $("#reason")?.value.trim();
const settledAt = $(".just-arrived") ? performance.now() + SETTLE_MS : 0;

// What Ctrl-Enter in the reason will do. Only a key or a button says; it is never assumed.
let intent = null;

function wanting(name, field, prompt) {
  intent = name;
  field.focus();
  if (field.id === "reason") field.placeholder = prompt;
}

const begin = {
  approve() {
    const amount = $("#typed-amount");
    if ($("#decide[data-needs-reason]") && !reason()) {
      wanting("approve", $("#reason"), "Why is it right despite the warning?");
    } else if (amount && !amount.value.trim()) {
      wanting("approve", amount);
    } else {
      intent = "approve";
      return true;
    }
  },
  reject() {
    intent = "reject";
    if (reason() || $("[name=code]:checked:not([value=other])")) return true;
    if ($("[name=code]:checked")) return wanting("reject", $("#reason"), "Why do you reject it?");
    $("#presets").open = true;
    $("#reason").placeholder = "Pick a preset below, or write why";
    $("[name=code]").focus();
  },
  ask() {
    intent = "ask";
    if (reason()) return true;
    wanting("ask", $("#reason"), "What do you need to know?");
  },
};

let sent = false;

document.addEventListener("submit", (event) => {
  if (event.target.id !== "decide") return;
  if (sent || !begin[event.submitter?.value]?.()) event.preventDefault();
  else sent = true;
  // If the request is lost, the buttons must work again.
  setTimeout(() => (sent = false), 5000);
});

function send(event) {
  const { target } = event;
  const withModifier = event.ctrlKey || event.metaKey;
  if (target.name === "code") {
    target.checked = true;
    verb("reject").click();
  } else if (target.id === "typed-amount") verb("approve").click();
  else if (target.id === "reason" && withModifier) verb(intent)?.click();
  else if (target.id === "note" && withModifier) target.form.requestSubmit();
  else return;
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat && event.target.tagName !== "TEXTAREA") {
    event.preventDefault();
  }
  if (event.repeat || event.isComposing) return;
  if (event.key === "Enter") return send(event);
  if (event.key === "Escape" && event.target.closest("#decide")) event.target.blur();
  if (!isShortcut(event) || !$("#decide") || performance.now() < settledAt) return;

  const name = { a: "approve", r: "reject", q: "ask" }[event.key];
  const preset = $("#presets[open]")?.querySelectorAll("[name=code]")[event.key - 1];
  if (name && verb(name)) {
    event.preventDefault();
    if (name !== "reject") $("#presets").open = false;
    if (begin[name]()) verb(name).focus();
  } else if (name === "approve") {
    $("#confirm")?.focus();
    if ($("#why-not")) toast($("#why-not").textContent, "neutral");
  } else if (preset) {
    intent = "reject";
    preset.checked = true;
    preset.focus();
  }
});

// A radio button cannot be unticked, so folding the presets away does that.
document.addEventListener(
  "toggle",
  ({ target }) => {
    const chosen = target.id === "presets" && !target.open && $("[name=code]:checked");
    if (chosen) chosen.checked = false;
  },
  { capture: true },
);

document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
  if (!successful) return;
  if (elt.id === "note-form") elt.elements.note.value = "";
  if (elt.dataset.done) toast(elt.dataset.done, "info");
});

// A reason survives a lapsed sign-in, a second factor, or a look at another page.
const decided = $("[data-decided]")?.dataset.decided;
if (decided) sessionStorage.removeItem(`reason:${decided}`);
const draft = `reason:${$("#decide")?.dataset.action}`;
if ($("#reason")) $("#reason").value ||= sessionStorage.getItem(draft) ?? "";
document.addEventListener("input", ({ target }) => {
  if (target.id === "reason") sessionStorage.setItem(draft, target.value);
});

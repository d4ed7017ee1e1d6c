// The review page. Approving takes two different keys, so no held or doubled key can do it,
// and no sentence that is typed outside a field.

import { cameByKey, isLoose, isShortcut, toast } from "./console.js";

// Matches the `settle` animation, which does the same for the mouse.
const SETTLE_MS = 800;
const $ = (selector) => document.querySelector(selector);
const verb = (name) => $(`#decide button[value=${name}]`);
const reason = () => $("#reason")?.value.trim();
// The decision keys wait until then.
let settledAt = cameByKey || $(".just-arrived") ? performance.now() + SETTLE_MS : 0;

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

// The control that a shortcut gave the focus to. Only Enter, as the very next key, presses it.
let armed = null;
// A key that is no shortcut shows that someone is writing, and the next letters are none either.
let writing = false;
const NOT_WRITING = "arqcmjknu/? 0123456789";
// These are shortcuts only on a page that has what they lead to.
const isOffered = (key) => "ef+".includes(key) && $(`[data-key="${key}"]`);
const MODIFIERS = ["Shift", "CapsLock", "Control", "Meta", "Alt", "AltGraph"];

function arm(control) {
  control.focus();
  armed = control;
}

// A digit picks a preset, but may turn out to be how the reason begins, as in "30 days".
let picked = null;
// The pick that was last taken for text, and where in the reason its digit is.
let unpicked = null;

function pickPreset(digit) {
  const preset = $("#presets").querySelectorAll("[name=code]")[digit - 1];
  if (!preset) return false;
  const before = $("[name=code]:checked");
  intent = "reject";
  $("#presets").open = preset.checked = true;
  arm(preset);
  picked = { digit, preset, before };
  return true;
}

function unpick(field) {
  picked.preset.checked = false;
  if (picked.before) picked.before.checked = true;
  unpicked = { ...picked, at: field.value.length };
  field.value += picked.digit;
}

document.addEventListener("focusout", () => (picked = null));

// A capitalised word straight after the digit is a sentence of its own, so the preset was meant.
document.addEventListener("input", ({ target }) => {
  if (!unpicked || target.id !== "reason") return;
  const typed = target.value.slice(unpicked.at);
  if (/^\d\p{Lu}\p{Ll}$/u.test(typed)) {
    target.setRangeText("", unpicked.at, unpicked.at + 1);
    unpicked.preset.checked = true;
  }
  if (typed.length !== 2) unpicked = null;
});

function explain(event) {
  event.stopPropagation();
  const field = $("#reason");
  if (event.target.name === "code") intent = "reject";
  if (picked) unpick(field);
  else if (intent === "reject" && pickPreset(event.key)) return event.preventDefault();
  // The browser puts the character wherever the focus is once this event is over.
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}

function tooSoon(what) {
  toast(`${what} came too soon to be meant for this case, and did nothing. Try again.`, "neutral");
}

function ignoreWriting(event) {
  writing = true;
  event.stopPropagation();
  event.preventDefault();
  // The sentence's next space would press it.
  if (event.target.matches("button")) event.target.blur();
  toast("You are typing outside a field, so shortcuts are off. Press Esc to use them.", "neutral");
}

// This sees each key before any shortcut does.
function vet(event) {
  const { key, target } = event;
  if (key === "Escape") [writing, intent, settledAt] = [false, null, 0];
  if (key === "Enter" || (event.repeat && !writing)) return;
  if (MODIFIERS.includes(key) && intent !== "approve") return;
  const wasArmed = target === armed;
  armed = null;
  const explains = wasArmed ? intent !== "approve" : target.name === "code" && key !== " ";
  if (explains && isLoose(event)) return explain(event);
  if (wasArmed && target.name !== "code") {
    intent = null;
    target.blur();
  }
  // Space still presses a control that was reached with Tab.
  if (!isShortcut(event) || (key === " " && !wasArmed && target.matches("button, summary"))) return;
  const isKnown = NOT_WRITING.includes(key) || isOffered(key);
  if (writing || !isKnown || (wasArmed && key === " ")) ignoreWriting(event);
}
document.addEventListener("keydown", vet, { capture: true });

document.addEventListener("pointerdown", ({ target }) => {
  writing = false;
  // A click passes through a button that has not settled, and lands on what holds it.
  if (target.matches(".just-arrived .verbs") && performance.now() < settledAt) tooSoon("That click");
  if (intent === "approve" && !target.matches("#reason, #typed-amount")) intent = null;
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat && event.target.tagName !== "TEXTAREA") {
    event.preventDefault();
  }
  if (event.repeat || event.isComposing) return;
  if (event.key === "Enter") return send(event);
  if (event.key === "Escape" && event.target.closest("#decide")) event.target.blur();
  if (!isShortcut(event) || !$("#decide")) return;

  const name = { a: "approve", r: "reject", q: "ask" }[event.key];
  const settled = performance.now() >= settledAt;
  if (name && !settled) tooSoon(`“${event.key}”`);
  if (settled && name && verb(name)) {
    event.preventDefault();
    if (name !== "reject") $("#presets").open = false;
    if (begin[name]()) arm(verb(name));
    else if (document.activeElement.name === "code") arm(document.activeElement);
  } else if (settled && name === "approve") {
    if ($("#confirm")) {
      intent = name;
      arm($("#confirm"));
    }
    if ($("#why-not")) toast($("#why-not").textContent, "neutral");
  } else if (settled && $("#presets[open]") && pickPreset(event.key)) {
    event.preventDefault();
  } else if (!"ac".includes(event.key)) {
    // A word can also be spelt with shortcuts alone.
    settledAt = performance.now() + SETTLE_MS;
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

// A live update can take away the field that someone is typing in. They go on in a spare one.
let typingIn = null;

document.addEventListener("htmx:beforeSwap", () => {
  typingIn = document.activeElement.closest("#case :is(textarea, input)");
});

document.addEventListener("htmx:afterSwap", () => {
  if (!typingIn || $("#case").contains(document.activeElement)) return;
  $("#interrupted").hidden = false;
  $("#unsent").value = typingIn.type === "radio" ? "" : typingIn.value;
  $("#unsent").focus();
  typingIn = null;
});

// A reason survives a lapsed sign-in, a second factor, or a look at another page. It is its
// writer's alone: the next person to sign in in this tab does not get it.
const mine = `reason:${$("#case").dataset.person}:`;
for (const key of Object.keys(sessionStorage)) {
  if (key.startsWith("reason:") && !key.startsWith(mine)) sessionStorage.removeItem(key);
}
const decided = $("[data-decided]")?.dataset.decided;
if (decided) sessionStorage.removeItem(mine + decided);
const draft = mine + $("#decide")?.dataset.action;
if ($("#reason")) $("#reason").value ||= sessionStorage.getItem(draft) ?? "";
document.addEventListener("input", ({ target }) => {
  if (target.id === "reason") sessionStorage.setItem(draft, target.value);
});

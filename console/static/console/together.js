// A thread's case. The button says what confirming will do. As elsewhere, it takes a, then Enter.

import "./bulk.js";

const $ = (selector, within = document) => within.querySelector(selector);
const choices = [...document.querySelectorAll(".choice")];
const chosen = (choice) => $("[type=radio]:checked", choice).value;
const WORDS = { approve: "Approve", reject: "Reject", leave: "" };

function totals(approved) {
  const sums = new Map();
  for (const { dataset: write } of approved.filter(({ dataset }) => dataset.currency)) {
    const key = `${write.kind} ${write.currency}`;
    sums.set(key, { ...write, minor: (sums.get(key)?.minor ?? 0) + Number(write.amount) });
  }
  return [...sums.values()].map(({ minor, currency, exponent, kind }) => {
    const digits = { minimumFractionDigits: exponent, maximumFractionDigits: exponent };
    const format = new Intl.NumberFormat("en", { style: "currency", currency, ...digits });
    return `${format.format(minor / 10 ** exponent)} ${kind}`;
  });
}

function update() {
  for (const choice of choices) {
    const [decision, code] = [chosen(choice), $("select", choice).value];
    $(`#chosen-${choice.dataset.write}`).textContent = WORDS[decision];
    $("textarea", choice).required =
      decision === "approve" ? "needsReason" in choice.dataset : decision === "reject" && ["", "other"].includes(code);
    $(".to-approve input", choice)?.toggleAttribute("required", decision === "approve");
  }
  const decisions = choices.map(chosen);
  const money = totals(choices.filter((choice) => chosen(choice) === "approve")).join(", ");
  const counts = ["approve", "reject", "leave"]
    .map((name) => [name, decisions.filter((decision) => decision === name).length])
    .filter(([, count]) => count)
    .map(([name, count]) => `${name} ${count}${name === "approve" && money ? ` (${money})` : ""}`)
    .join(", ");
  const isEmpty = decisions.every((decision) => decision === "leave");
  $("#consequence").textContent = isEmpty ? "Confirm these decisions" : `Confirm: ${counts}`;
  $("#left-behind").hidden = !decisions.slice(0, decisions.lastIndexOf("approve") + 1).includes("leave");
}

if (choices.length) {
  document.addEventListener("change", update);
  update();
}

// Enter in a field decides nothing, and so need not cost the page its place.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches(".choice input")) event.preventDefault();
});

// A folded write can neither be read from a link nor show what it lacks.
document.addEventListener("invalid", ({ target }) => (target.closest(".write").open = true), true);
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#write-']");
  if (link) $(link.hash).open = true;
});

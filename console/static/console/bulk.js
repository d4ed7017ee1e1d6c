// The bulk confirmation. As on an action's page, approving takes a, then Enter as the very next key.

import { isShortcut } from "./console.js";

const approve = document.querySelector(".approve");
let armed = false;

document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target === approve) event.preventDefault();
  if (event.repeat) return;
  if (armed && event.key !== "Enter") {
    // The next space of a stray sentence would press the button.
    approve.blur();
    armed = false;
  } else if (isShortcut(event) && event.key === "a" && approve) {
    approve.focus();
    armed = true;
  } else if (isShortcut(event) && event.key === "r") {
    document.querySelector("[name=code]")?.focus();
  }
});

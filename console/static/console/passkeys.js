// allauth only logs why a passkey did not work. People need to be told.

const WHY = {
  NotAllowedError: "The passkey was not used: the request was cancelled or took too long.",
  InvalidStateError: "That passkey is already on your account.",
};
const NEEDS_A_NAME = "Passkeys need HTTPS and a host name. On this machine, open Secondkey at localhost.";

document.addEventListener("allauth.error", (event) => {
  event.preventDefault();
  const { name } = event.detail.exception;
  const notice = document.getElementById("passkey-problem");
  const misplaced = name === "SecurityError" || !isSecureContext;
  notice.textContent = misplaced ? NEEDS_A_NAME : (WHY[name] ?? "The passkey did not work. Try again.");
  notice.hidden = false;
});

// What every page does: polling, notices, relative times, theme and single-key shortcuts.

const root = document.documentElement;
const YEAR = 365 * 24 * 60 * 60;

function remember(name, value) {
  document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=${YEAR}; samesite=lax`;
}
remember("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);

export function toast(text, tone = "danger") {
  const notice = Object.assign(document.createElement("div"), {
    className: `notice ${tone}`,
    textContent: text,
  });
  document.getElementById("toasts")?.replaceChildren(notice);
  setTimeout(() => notice.remove(), tone === "danger" ? 15000 : 3000);
}

// Polling: <div data-poll="SECONDS" hx-get="..." hx-trigger="poll">. A hidden tab asks nothing.

const STOP_POLLING = 286;
const polledAt = new WeakMap();

function poll() {
  if (document.hidden) return;
  for (const element of document.querySelectorAll("[data-poll]:not(.htmx-request)")) {
    const now = performance.now();
    if (!polledAt.has(element)) polledAt.set(element, now);
    if (now - polledAt.get(element) < element.dataset.poll * 1000) continue;
    polledAt.set(element, now);
    element.dispatchEvent(new Event("poll"));
  }
}
setInterval(poll, 250);

const isBackground = (event) => event.detail.requestConfig?.headers["X-Background"] === "1";

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.triggeringEvent?.type === "poll") detail.headers["X-Background"] = "1";
});

// The server gives a repeated form its first reply. A form that stays on the page starts a new
// round, and so counts again, once it is edited or a double click is surely over.

const DOUBLE_CLICK_MS = 1000;
const rounds = new WeakMap();

document.addEventListener("htmx:configRequest", ({ detail: { elt, verb, headers } }) => {
  if (verb !== "post") return;
  let round = rounds.get(elt) ?? { number: 1 };
  if (performance.now() >= round.endsAt) round = { number: round.number + 1 };
  rounds.set(elt, round);
  headers["X-Form-Round"] = round.number;
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
  if (successful && rounds.has(elt)) rounds.get(elt).endsAt ??= performance.now() + DOUBLE_CLICK_MS;
});

document.addEventListener("input", ({ target }) => {
  const round = rounds.get(target.form);
  if (round?.endsAt) round.endsAt = 0;
});

const lastReply = new WeakMap();

document.addEventListener("htmx:beforeSwap", (event) => {
  const { xhr, target } = event.detail;
  if (new URL(xhr.responseURL).pathname.startsWith("/accounts/")) {
    // Sent to sign in or to confirm: that takes the whole page.
    event.detail.shouldSwap = false;
    location.reload();
  } else if (isBackground(event) && xhr.status === 200) {
    // An unchanged reply would only cost the reader their selection.
    if (lastReply.get(target) === xhr.response) event.detail.shouldSwap = false;
    lastReply.set(target, xhr.response);
    if (target.id === "notices") holdHeight(target);
  }
});

// A notice that comes or goes must not move a list that is under the pointer.
function holdHeight(notices) {
  const steady = document.querySelector("[data-steady]:hover");
  if (!steady) return;
  notices.style.height = `${notices.getBoundingClientRect().height}px`;
  steady.addEventListener("pointerleave", () => (notices.style.height = ""), { once: true });
}

document.addEventListener("htmx:afterRequest", (event) => {
  const { xhr, elt } = event.detail;
  if (xhr.status === STOP_POLLING) delete elt.dataset.poll;
  const down = xhr.status === 0 || (xhr.status >= 500 && isBackground(event));
  document.getElementById("offline")?.toggleAttribute("hidden", !down);
  if (isBackground(event) || (xhr.status > 0 && xhr.status < 400)) return;
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  toast(explained ? xhr.responseText : "That may not have gone through. Reload the page to check.");
});

// Relative times, on the server's clock. The wording matches the `ago` filter.

const clockError = root.dataset.now * 1000 - Date.now();
const UNITS = [["days", 86400, 2], ["h", 3600, 1], ["min", 60, 1], ["s", 1, 0]];

setInterval(() => {
  for (const time of document.querySelectorAll("time[data-relative]")) {
    const past = (Date.now() + clockError - Date.parse(time.dateTime)) / 1000;
    const [unit, size] = UNITS.find(([, size, least]) => Math.abs(past) >= size * least);
    const whole = past < 0 && size >= 3600 ? Math.round : Math.floor;
    const span = `${whole(Math.abs(past) / size)} ${unit}`;
    const text = past < -2 ? `in ${span}` : past < 60 ? "just now" : `${span} ago`;
    if (time.textContent !== text) time.textContent = text;
  }
}, 1000);

document.addEventListener("click", async ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) document.getElementById(opener.dataset.open).showModal();
  if (target.closest("[data-print]")) print();
  if (target.closest("[data-switch-theme]")) {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    root.dataset.theme = theme;
    remember("theme", theme === system ? "" : theme);
  }
  const copier = target.closest("[data-copy]");
  if (copier) {
    await navigator.clipboard.writeText(copier.dataset.copy);
    toast("Copied", "success");
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit-on-change]")) target.form.requestSubmit();
});

// What someone half wrote must not wait in this tab for the next person.
document.addEventListener("submit", ({ target }) => {
  if (target.matches("[data-sign-out]")) sessionStorage.clear();
});

// Shortcuts: data-key="x" clicks that element, or focuses it if it takes text.

const keysEnabled = document.getElementById("keys-enabled");
if (keysEnabled) {
  keysEnabled.checked = localStorage.getItem("keys") !== "off";
  keysEnabled.addEventListener("change", () => {
    localStorage.setItem("keys", keysEnabled.checked ? "on" : "off");
  });
}

const TAKES_TEXT = "textarea, select, input:not([type=checkbox], [type=radio])";

// A character that no field takes, while shortcuts are on.
export function isLoose(event) {
  const modified = event.ctrlKey || event.metaKey || event.altKey || event.isComposing;
  const busy = event.target.matches(TAKES_TEXT) || document.querySelector("dialog[open]");
  return Boolean(keysEnabled?.checked) && [...event.key].length === 1 && !modified && !busy;
}

// Whoever has just picked an option is about to write why.
export const isShortcut = (event) => isLoose(event) && event.target.type !== "radio";

// The keys that follow may be the rest of a sentence, and the next page has to know.
export const cameByKey = sessionStorage.getItem("by-key") !== null;
sessionStorage.removeItem("by-key");

export function follow(link) {
  sessionStorage.setItem("by-key", "");
  link.click();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches(TAKES_TEXT)) event.target.blur();
  if (!isShortcut(event) || event.repeat) return;
  const element = document.querySelector(`[data-key~="${CSS.escape(event.key)}"]:not([hidden])`);
  if (!element) return;
  event.preventDefault();
  if (element.matches(TAKES_TEXT)) element.focus();
  else if (element.matches("a")) follow(element);
  else element.click();
});

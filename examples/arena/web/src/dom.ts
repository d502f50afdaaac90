/** Helpers for the page. Text only ever becomes text nodes, never markup. */
import { MusterError, type Code } from "/sdk/index.js";

export function byId(id: string): HTMLElement;
export function byId<T extends HTMLElement>(id: string, type: new () => T): T;
export function byId(id: string, type: new () => HTMLElement = HTMLElement): HTMLElement {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

export function make<K extends keyof HTMLElementTagNameMap>(tag: K, className: string, ...children: (Node | string)[]) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export function setText(id: string, value: string | number): void {
  const element = byId(id);
  if (element.textContent !== String(value)) element.textContent = String(value);
}

/** Replaces an element's children. */
export function fill(id: string, children: (Node | string)[]): void {
  byId(id).replaceChildren(...children);
}

/** Keeps a player's words, which may run from right to left, apart from the text around them. */
export function words(text: string, className = ""): HTMLElement {
  return make("bdi", className, text);
}

export function button(label: string, action: () => unknown, className = ""): HTMLButtonElement {
  const element = make("button", className, label);
  element.type = "button";
  onClick(element, action);
  return element;
}

export function input(id: string): HTMLInputElement {
  return byId(id, HTMLInputElement);
}

export function show(screen: "sign-in" | "home" | "battle"): void {
  for (const id of ["sign-in", "home", "battle"]) byId(id).hidden = id !== screen;
  byId("who").hidden = screen === "sign-in";
  byId("leave-battle").hidden = screen !== "battle";
  byId("sign-out").hidden = screen === "battle";
  document.body.dataset.screen = screen;
}

const advice: Partial<Record<Code, string>> = {
  replaced: "This player has signed in elsewhere, perhaps in another tab. To be a second player, use another name.",
  connection_lost: "The connection to the server broke. Check that it is running, and try again.",
};

/** These come with an operator's own words. */
const causes: Partial<Record<Code, string>> = { kicked: "Put out: ", maintenance: "Maintenance: " };

const refusals: Record<string, string> = {
  claimed: "You have had today's bonus. The next comes at midnight, UTC.",
  owned: "You have that paint already.",
};

/** Lets work go on in the background, and shows its failure. */
export function attempt(work: Promise<unknown>): void {
  work.catch(showError);
}

export function showError(error: unknown): void {
  if (error instanceof MusterError && error.code === "left") return; // the player's own doing
  const message = error instanceof Error ? error.message : String(error);
  let text = message.charAt(0).toUpperCase() + message.slice(1);
  if (error instanceof MusterError) {
    text = refusals[error.reason] ?? advice[error.code] ?? (causes[error.code] ?? "") + text;
    if (error.code === "rate_limited" && error.retryAfterMs) text += `. Try again in ${Math.ceil(error.retryAfterMs / 1000)} s.`;
  }
  setText("error-text", text);
  byId("error").hidden = false;
}

/** Runs what a button does. The button is disabled meanwhile, and a failure is shown. */
export function press(button: HTMLButtonElement, action: () => unknown): void {
  byId("error").hidden = true;
  button.disabled = true;
  void (async () => {
    try {
      await action();
    } catch (error) {
      showError(error);
    } finally {
      button.disabled = false;
    }
  })();
}

/** Sets a button's one action, in place of any earlier one. */
export function onClick(target: string | HTMLButtonElement, action: () => unknown): void {
  const button = typeof target === "string" ? byId(target, HTMLButtonElement) : target;
  button.onclick = () => press(button, action);
}

/** Sets a form's one action, which is told the id of the button that was used. */
export function onSubmit(id: string, action: (button: string) => unknown): void {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    const button = event.submitter;
    if (button instanceof HTMLButtonElement) press(button, () => action(button.id));
  };
}

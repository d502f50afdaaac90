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

const homeScreens = ["lobby", "queue", "room", "stream", "result"] as const;
export type Screen = "sign-in" | "battle" | (typeof homeScreens)[number];

export function show(screen: Screen): void {
  for (const id of ["sign-in", "battle", ...homeScreens]) byId(id).hidden = id !== screen;
  byId("home").hidden = screen === "sign-in" || screen === "battle";
  byId("account").hidden = screen === "sign-in";
  byId("leave-battle").hidden = screen !== "battle";
  byId("sign-out").hidden = screen === "battle";
}

const advice: Partial<Record<Code, string>> = {
  replaced: "This player has signed in elsewhere, perhaps in another tab. To be a second player, use another name.",
  connection_lost: "The connection to the server broke. Check that it is running, and try again.",
};

export function showError(error: unknown): void {
  if (error instanceof MusterError && error.code === "left") return; // the player's own doing
  const message = error instanceof Error ? error.message : String(error);
  const words = error instanceof MusterError ? advice[error.code] : undefined;
  setText("error-text", words ?? message.charAt(0).toUpperCase() + message.slice(1));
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

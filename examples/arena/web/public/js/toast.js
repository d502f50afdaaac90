/** News that appears over the page. */
import { button, byId, make } from "./dom.js";
const briefMs = 6000;
const mostToasts = 4;
/** A toast replaces an earlier one with the same key. */
export function toast(key, content, { actions = {}, ms = briefMs } = {}) {
    const all = byId("toasts");
    const item = make("div", "toast", make("p", "", ...content));
    item.dataset.key = key;
    for (const [label, action] of Object.entries(actions)) {
        item.append(button(label, () => (item.remove(), action()), "primary compact"));
    }
    const dismiss = button("×", () => item.remove(), "quiet compact");
    dismiss.ariaLabel = "Dismiss";
    item.append(dismiss);
    for (const other of all.querySelectorAll(".toast"))
        if (other.dataset.key === key)
            other.remove();
    all.append(item);
    if (all.children.length > mostToasts)
        all.firstElementChild?.remove();
    if (ms < Infinity)
        setTimeout(() => item.remove(), ms);
}

export function element(id, type) {
    const found = document.getElementById(id);
    if (!(found instanceof type))
        throw new Error(`the page has no #${id}`);
    return found;
}
export function make(tag, text = "") {
    const made = document.createElement(tag);
    made.textContent = text;
    return made;
}
/** Lets the footer's button show and hide the panel of this id, and returns the button. */
export function toggle(id) {
    const [panel, button] = [element(id, HTMLElement), element(`show-${id}`, HTMLButtonElement)];
    button.addEventListener("click", () => {
        panel.hidden = !panel.hidden;
        button.ariaExpanded = String(!panel.hidden);
    });
    return button;
}

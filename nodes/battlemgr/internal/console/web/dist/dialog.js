// Asks before anything is changed, and says what came of it.
import { messageOf } from "./api.js";
import { byId, h } from "./dom.js";
import { refresh } from "./view.js";
export function ask(question) {
    const dialog = byId("dialog");
    const problem = h("p", { class: "problem", role: "alert" });
    const confirm = h("button", { class: question.grave ? "danger" : "primary" }, question.verb);
    const act = async () => {
        const typed = new FormData(form);
        confirm.disabled = true;
        try {
            toast(await question.act((name) => (typed.get(name) ?? "").trim()));
            if (form.isConnected)
                dialog.close();
        }
        catch (error) {
            if (form.isConnected && dialog.open)
                problem.textContent = messageOf(error);
            else
                toast(`${question.title}: ${messageOf(error)}`);
        }
        confirm.disabled = false;
        refresh();
    };
    const submit = (event) => {
        event.preventDefault();
        void act();
    };
    const form = h("form", { submit }, h("h2", { id: "dialog-title" }, question.title), question.content, problem, h("div", { class: "row" }, h("button", { type: "button", click: () => dialog.close() }, "Back"), confirm));
    dialog.replaceChildren(form);
    dialog.showModal();
}
export function field(label, hint, control) {
    return h("label", {}, label, " ", h("small", {}, hint), control);
}
/** options maps each value to its label. */
export function choice(name, options) {
    return h("select", { name }, options.map(([value, label]) => h("option", { value }, label)));
}
let fading = 0;
export function toast(text) {
    byId("toast").textContent = text;
    clearTimeout(fading);
    fading = setTimeout(() => byId("toast").replaceChildren(), 6000);
}

import { announce, mailZone } from "./actions.js";
import { call, get, path } from "./api.js";
import { withPlayerMgr } from "./cluster.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, moment } from "./format.js";
import { card, dim, mono, table, tag } from "./parts.js";
import { filterChip, pager, playerLink } from "./view.js";
/** A job's one action is its only field that is an object. */
function actionOf(job) {
    return Object.entries(job).find(([, value]) => typeof value === "object" && value !== null) ?? ["", {}];
}
function details(job, run) {
    const shown = (name, value) => {
        if (Array.isArray(value))
            return value.length > 1 ? count(value.length) : value.length > 0 && shown("player", value[0]);
        if (typeof value === "object" && value)
            return Object.entries(value).map(([currency, amount]) => `${String(amount)} ${currency}`).join(", ");
        if (typeof value !== "string")
            return value !== 0 && JSON.stringify(value);
        return value && (name === "player" || name === "account" ? playerLink(value) : h("bdi", {}, value.length > 200 ? value.slice(0, 200) + "…" : value));
    };
    const fields = { ...(job && actionOf(job)[1]), every: job?.every, note: job?.note, reached: run?.reached, refused: run?.refused };
    return h("span", { class: "roster" }, Object.entries(fields).map(([name, value]) => {
        const text = shown(name, value);
        return text && h("span", {}, dim(name.replaceAll("_", " "), " "), text);
    }), run?.error && h("span", { class: "problem" }, run.error.message));
}
function caller(by) {
    return by && h("bdi", { title: by.address }, by.name || dim(by.address));
}
function cancel(task) {
    ask({
        title: `Cancel ${task.id}`, verb: "Cancel the task", grave: true, content: h("p", {}, "What it has done stays."),
        async act() {
            return `${task.id} is ${(await call("DELETE", path `tasks/${task.id}`)).state}.`;
        },
    });
}
const taskColumns = [
    ["Posted", (t) => h("span", { title: t.id }, moment(t.created))],
    ["Action", (t) => actionOf(t.job)[0].replaceAll("_", " ")],
    ["State", (t) => [tag(t.state), t.state === "scheduled" && t.next && dim(" for ", moment(t.next))]],
    ["Details", (t) => details(t.job, t.run), "wrap"],
    ["By", (t) => caller(t.by)],
    ["", (t) => (t.state === "scheduled" || t.state === "running") && h("button", { click: () => cancel(t) }, "Cancel"), "right"],
];
export function tasksView(place) {
    return {
        title: "Tasks",
        tools: [h("button", { class: "primary", click: announce }, "Announce"), h("button", { click: mailZone }, "Mail a zone")],
        load: () => withPlayerMgr(async () => {
            const { tasks, next } = await get("tasks", { cursor: place.query.cursor });
            return [card("", "", table(taskColumns, tasks, (t) => t.id, "No task has been posted. Kicks, bans and mail to one player are on that player's page.")), pager(place, next)];
        }),
    };
}
const auditColumns = [
    ["Time", (row) => moment(row.time)],
    ["Action", (row) => row.action.replaceAll("_", " ")],
    ["Event", (row) => tag(row.event)],
    ["Details", (row) => details(row.job ?? { about: { account: row.account } }, row.run), "wrap"],
    ["By", (row) => caller(row.by)],
    ["Task", (row) => mono(row.task_id)],
];
export async function auditTable(query) {
    const { rows, next } = await get("audit", query);
    return { content: table(auditColumns, rows, (row) => row.time + row.task_id + row.event, "No operator has done anything yet."), next };
}
export function auditView(place) {
    return {
        title: "Audit",
        tools: filterChip(place, "account"),
        load: () => withPlayerMgr(async () => {
            const { content, next } = await auditTable({ account: place.query.account, cursor: place.query.cursor });
            return [card("", "", content), pager(place, next)];
        }),
    };
}

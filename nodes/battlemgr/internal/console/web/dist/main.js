// Signs in, shows the view that the URL names, and keeps it up to date.
import { actorsView } from "./actors.js";
import { get, messageOf, Refusal, session, withQuery } from "./api.js";
import { battlesView } from "./battles.js";
import { alerts } from "./cluster.js";
import { toast } from "./dialog.js";
import { byId, h, update } from "./dom.js";
import { nodesView } from "./nodes.js";
import { card, empty } from "./parts.js";
import { playersView } from "./players.js";
import { queuesView } from "./queues.js";
import { streamsView } from "./streams.js";
import { auditView, tasksView } from "./tasks.js";
import { timelineView } from "./timeline.js";
import { refresh } from "./view.js";
const everyMs = 2000;
const views = new Map(Object.entries({
    nodes: nodesView, battles: battlesView, queues: queuesView, streams: streamsView,
    players: playersView, actors: actorsView, timeline: timelineView, tasks: tasksView, audit: auditView,
}));
const nowhere = { title: "Not found", still: true, load: () => Promise.resolve(card("", "", empty("The console has no such page."))) };
let paused = false;
/** The path on show, without its query. */
let shown = "";
let visit = new AbortController();
/** Runs step now, at each refresh, and a moment after each run for which it returned true. A run is told whether it is still the latest. */
function repeat(signal, step) {
    let timer = 0;
    let runs = 0;
    const run = () => {
        clearTimeout(timer);
        const mine = ++runs;
        const latest = () => mine === runs && !signal.aborted;
        void step(latest).then((again) => again && latest() && (timer = setTimeout(due, everyMs)));
    };
    const due = () => {
        if (paused || document.hidden)
            timer = setTimeout(due, everyMs / 4);
        else
            run();
    };
    addEventListener("refresh", run, { signal });
    signal.addEventListener("abort", () => clearTimeout(timer));
    run();
}
function locate() {
    const [, where = "", search = ""] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
    const query = Object.fromEntries(new URLSearchParams(search));
    try {
        const [name, ...args] = where.split("/").map(decodeURIComponent);
        const place = { args, query, with: (change) => withQuery(`#/${where}`, { ...query, ...change }) };
        return [where || "nodes", views.get(name || "nodes")?.(place) ?? nowhere];
    }
    catch {
        return [where, nowhere];
    }
}
function showLive() {
    const failing = byId("trouble").textContent !== "";
    byId("live").textContent = paused ? "Paused" : failing ? "Retrying" : "Live";
    byId("live").className = paused ? "plain" : failing ? "bad" : "good";
}
function navigate() {
    if (byId("app").hidden)
        return;
    visit.abort();
    visit = new AbortController();
    const [where, view] = locate();
    const content = byId("view");
    if (where !== shown) {
        byId("tools").replaceChildren();
        byId("trouble").replaceChildren();
        content.replaceChildren(h("p", { id: "loading", class: "empty" }, "Loading…"));
        if (shown)
            byId("title").focus();
    }
    shown = where;
    content.classList.add("stale");
    document.title = `${view.title} · Muster`;
    byId("title").textContent = view.title;
    byId("live").hidden = view.still ?? false;
    update(byId("tools"), view.tools);
    document.querySelectorAll("aside nav a").forEach((link) => (link.ariaCurrent = link.getAttribute("href") === `#/${where.split("/")[0]}` ? "page" : null));
    showLive();
    repeat(visit.signal, async (latest) => {
        const outcome = await view.load().then((fresh) => ({ fresh }), (error) => ({ error }));
        if (!latest())
            return false;
        const failed = "error" in outcome;
        // After a failure, what was last seen stays, greyed.
        if (failed)
            document.getElementById("loading")?.remove();
        else
            update(content, outcome.fresh);
        content.classList.toggle("stale", failed);
        update(byId("trouble"), failed && messageOf(outcome.error));
        showLive();
        return !view.still || (failed && !(outcome.error instanceof Refusal && outcome.error.status === 400));
    });
    repeat(visit.signal, async (latest) => {
        await alerts().then((fresh) => latest() && update(byId("alerts"), fresh), () => { }); // the view reports a lost connection
        return true;
    });
}
function signOut(why) {
    session.end();
    visit.abort();
    shown = "";
    byId("dialog").close();
    for (const id of ["view", "alerts", "dialog"])
        byId(id).replaceChildren();
    byId("app").hidden = true;
    byId("sign-in").hidden = false;
    byId("refusal").textContent = why;
    byId("operator").value = session.operator;
    byId("token").focus();
}
async function enter() {
    try {
        const cluster = await get("cluster");
        byId("cluster").textContent = cluster.name;
        byId("served-by").textContent = `via ${cluster.node}`;
    }
    catch (error) {
        if (session.token)
            signOut(messageOf(error));
        return;
    }
    byId("token").value = "";
    byId("sign-in").hidden = true;
    byId("app").hidden = false;
    navigate();
}
async function saveOpenAPI() {
    const href = URL.createObjectURL(new Blob([JSON.stringify(await get("openapi.json"), null, 2)], { type: "application/json" }));
    h("a", { href, download: "muster-openapi.json" }).click();
    URL.revokeObjectURL(href);
}
session.onRefused = () => signOut("That is not this cluster's admin token.");
byId("sign-in").addEventListener("submit", (event) => {
    event.preventDefault();
    session.begin(byId("token").value.trim(), byId("operator").value.trim());
    void enter();
});
byId("sign-out").addEventListener("click", () => signOut(""));
byId("openapi").addEventListener("click", () => void saveOpenAPI().catch((error) => toast(messageOf(error))));
byId("live").addEventListener("click", () => {
    paused = !paused;
    showLive();
    if (!paused)
        refresh();
});
addEventListener("hashchange", navigate);
if (session.token)
    void enter();
else
    signOut("");

import { Controls } from "./controls.js";
import { byId, make, onClick, setText } from "./dom.js";
import { Hit, maxAmmo, maxHealth } from "./messages.js";
import { startOverlay } from "./overlay.js";
import { Painter } from "./painter.js";
import { Timeline } from "./timeline.js";
const noticeMs = 1500;
const newsMs = 4000;
const painMs = 300;
/** Refusals that are worth a word. The HUD already shows the reason for the others. */
const refusals = {
    no_ammo: "Out of ammunition. Pick up a yellow crate.",
    through_wall: "A wall is in the way.",
};
/** Plays until the result comes. Rejects if the link closes before that. */
export async function play(battle, paint) {
    const stop = new AbortController();
    const canvas = byId("canvas", HTMLCanvasElement);
    const timeline = new Timeline(battle);
    const painter = new Painter(canvas, battle, paint);
    const controls = new Controls(battle, timeline, painter, stop.signal);
    let notice = { text: "", until: -Infinity };
    let suspended = false;
    let hurtAt = -Infinity;
    const tell = (text, ms = noticeMs) => {
        if (text)
            notice = { text, until: performance.now() + ms };
    };
    onClick("leave-battle", () => battle.close());
    startOverlay(battle, stop.signal);
    battle.on("suspended", (now) => (suspended = now));
    battle.on("moved", ({ nodeId }) => tell(`The battle has moved to ${nodeId}.`, newsMs));
    battle.on("restored", ({ nodeId }) => tell(`Its server died. The battle goes on at ${nodeId}, from a moment earlier.`, newsMs));
    battle.on("refusal", (error) => {
        if (error.code !== "finished")
            tell(error.code === "rejected" ? refusals[error.reason] : error.message);
    });
    battle.onEvent(Hit, ({ shooter, victim, fatal }) => {
        if (victim === battle.playerId)
            hurtAt = performance.now();
        if (shooter === battle.playerId && fatal) {
            tell(`You took down ${battle.roster.find((p) => p.playerId === victim)?.name ?? "an enemy"}`);
        }
    });
    const frame = () => {
        if (stop.signal.aborted)
            return;
        controls.update();
        const { field, board, me } = timeline;
        const now = performance.now();
        painter.draw(field, timeline.scene(controls.ahead), controls.aim, 1 - (now - hurtAt) / painMs);
        showHud(timeline);
        byId("dash").classList.toggle("ready", timeline.now >= (me?.state.nextDashMs ?? 0));
        if (suspended)
            setText("notice", "The connection broke. Reconnecting…");
        else if (!board.running)
            setText("notice", "Waiting for the other players…");
        else if (me?.state.health === 0)
            setText("notice", "You are down. Back in a moment…");
        else
            setText("notice", now < notice.until ? notice.text : "");
        requestAnimationFrame(frame);
    };
    frame();
    try {
        return { result: await battle.result, decidedBy: timeline.board.decidedBy };
    }
    finally {
        stop.abort();
    }
}
function showHud({ board, me }) {
    showGauge("health", me?.state.health ?? 0, maxHealth);
    showGauge("ammo", me?.state.ammo ?? 0, maxAmmo);
    for (const team of [0, 1]) {
        setText(`score-${team}`, board.scores[team] ?? 0);
        byId(`score-${team}`).className = team === me?.state.team ? "friend" : "enemy";
    }
    setText("time", `${Math.floor(board.secondsLeft / 60)}:${String(board.secondsLeft % 60).padStart(2, "0")}`);
    byId("time").classList.toggle("short", board.secondsLeft <= 10);
    // For tests, which cannot read a canvas.
    Object.assign(byId("canvas").dataset, { x: me?.state.x, y: me?.state.y, running: board.running });
}
function showGauge(id, value, most) {
    if (byId(id).textContent === String(value))
        return;
    setText(id, value);
    byId(`${id}-pips`).replaceChildren(...Array.from({ length: most }, (_, i) => make("i", i < value ? "full" : "")));
}

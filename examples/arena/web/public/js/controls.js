import { byId } from "./dom.js";
import { shotIntervalMs } from "./level.js";
import { Dash, dashRange, fighterRadius, Shoot, Step } from "./messages.js";
import { Stick } from "./stick.js";
import { angleBetween } from "./timeline.js";
/** After a pause of the page, no more steps than this are made up for. */
const maxStepsAtOnce = 4;
const directions = {
    KeyW: { x: 0, y: -1 },
    KeyA: { x: -1, y: 0 },
    KeyS: { x: 0, y: 1 },
    KeyD: { x: 1, y: 0 },
    ArrowUp: { x: 0, y: -1 },
    ArrowLeft: { x: -1, y: 0 },
    ArrowDown: { x: 0, y: 1 },
    ArrowRight: { x: 1, y: 0 },
};
/** How far a dash goes before a wall is in the way. The server refuses a longer one. */
function dashLength(field, from, way) {
    const step = 0.1;
    for (let length = step; length < dashRange; length += step) {
        const x = from.x + way.x * length;
        const y = from.y + way.y * length;
        const touches = field.walls.some((w) => Math.hypot(Math.max(w.x - x, 0, x - w.x - w.width), Math.max(w.y - y, 0, y - w.y - w.height)) < fighterRadius - step);
        if (touches || Math.min(x, y, field.width - x, field.height - y) < fighterRadius - step)
            return length - step;
    }
    return dashRange;
}
/** Turns keys, the mouse and touches into inputs: a Step for each tick of walking or turning. */
export class Controls {
    #battle;
    #timeline;
    #painter;
    #stick;
    #keys = new Set();
    #pointer;
    #firing = false;
    /** A click that has not led to a shot yet. */
    #clicked = false;
    #shotAt = -Infinity;
    #sentAim = 0;
    /** The time up to which steps have been made. */
    #steppedAt = 0;
    constructor(battle, timeline, painter, signal) {
        this.#battle = battle;
        this.#timeline = timeline;
        this.#painter = painter;
        this.#stick = new Stick(byId("stick"), signal);
        const on = (type, listener) => addEventListener(type, (event) => {
            listener(event);
            this.update();
        }, { signal });
        on("keydown", (event) => {
            if (event.ctrlKey || event.metaKey || event.altKey)
                return;
            if (event.code in directions)
                this.#keys.add(event.code);
            else if (event.code !== "Space")
                return;
            else if (!event.repeat)
                this.#dash();
            event.preventDefault();
        });
        on("keyup", (event) => this.#keys.delete(event.code));
        // A finger aims only if it began on the field, which stays its target.
        const aims = (event) => event.pointerType === "mouse" || event.target === painter.canvas;
        const point = (event) => aims(event) && (this.#pointer = { x: event.clientX, y: event.clientY });
        on("pointermove", point);
        on("pointerdown", (event) => {
            point(event);
            if (event.button === 0 && event.target === painter.canvas)
                this.#firing = this.#clicked = true;
            if (event.target === byId("touch-dash"))
                this.#dash();
        });
        for (const type of ["pointerup", "pointercancel"])
            on(type, (event) => aims(event) && (this.#firing = false));
        on("contextmenu", (event) => {
            if (event.target === painter.canvas)
                event.preventDefault();
        });
        on("blur", () => {
            this.#keys.clear();
            this.#firing = false;
        });
    }
    /** The angle from the player's fighter to the mouse. */
    get aim() {
        const me = this.#timeline.me?.state;
        if (!me || !this.#pointer)
            return me?.aim ?? 0;
        const target = this.#painter.toField(this.#pointer);
        return Math.atan2(target.y - me.y, target.x - me.x);
    }
    /** The part of the next step that is due already, so that walking looks smooth. */
    get ahead() {
        const { x, y } = this.#direction();
        const share = Math.min(1, ((performance.now() - this.#steppedAt) * this.#battle.tickRate) / 1000);
        return this.#timeline.board.running ? { x: x * share, y: y * share } : { x: 0, y: 0 };
    }
    update() {
        const { me, board } = this.#timeline;
        if (!me || !board.running)
            return;
        const at = performance.now();
        const { x, y } = this.#direction();
        const aim = this.aim;
        const tickMs = 1000 / this.#battle.tickRate;
        this.#steppedAt = Math.max(this.#steppedAt, at - maxStepsAtOnce * tickMs);
        if (!x && !y && Math.abs(angleBetween(this.#sentAim, aim)) < 0.05)
            this.#steppedAt = at;
        for (; this.#steppedAt + tickMs <= at; this.#steppedAt += tickMs) {
            this.#battle.input(me.id, Step, { x, y, aim });
            this.#sentAim = aim;
        }
        if (me.state.health === 0)
            this.#clicked = false;
        else if ((this.#firing || this.#clicked) && at - this.#shotAt >= shotIntervalMs(this.#battle.content)) {
            this.#battle.input(me.id, Shoot, { aim });
            this.#shotAt = at;
            this.#clicked = false;
        }
    }
    #direction() {
        if (this.#stick.direction)
            return this.#stick.direction;
        const held = [...this.#keys].map((key) => directions[key] ?? { x: 0, y: 0 });
        const x = Math.sign(held.reduce((sum, d) => sum + d.x, 0));
        const y = Math.sign(held.reduce((sum, d) => sum + d.y, 0));
        const length = Math.hypot(x, y) || 1;
        return { x: x / length, y: y / length };
    }
    /** Dashes the way the fighter walks, or else the way it aims. */
    #dash() {
        const { me, field, board } = this.#timeline;
        if (!me || !board.running)
            return;
        const walk = this.#direction();
        const way = walk.x || walk.y ? walk : { x: Math.cos(this.aim), y: Math.sin(this.aim) };
        const clear = dashLength(field, me.state, way);
        // Right at a wall the page tries it anyway, to show how the server corrects a wrong guess.
        const length = clear > fighterRadius ? clear : dashRange;
        if (this.#timeline.now >= me.state.nextDashMs)
            this.#battle.input(me.id, Dash, { x: way.x * length, y: way.y * length });
    }
}

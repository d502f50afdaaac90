/** In pixels: how near the centre a finger rests, and how far the knob follows it. */
const deadZone = 10;
const travel = 36;
/** A pad on a touch screen that stands in for the keys. */
export class Stick {
    /** Of length 1, while a finger holds the pad off its centre. */
    direction;
    constructor(pad, signal) {
        const set = (direction) => {
            this.direction = direction;
            pad.querySelector("i")?.style.setProperty("translate", direction ? `${direction.x * travel}px ${direction.y * travel}px` : "");
        };
        const hold = ({ clientX, clientY, buttons }) => {
            const box = pad.getBoundingClientRect();
            const [x, y] = [clientX - box.left - box.width / 2, clientY - box.top - box.height / 2];
            const length = Math.hypot(x, y);
            set(buttons && length > deadZone ? { x: x / length, y: y / length } : undefined);
        };
        for (const type of ["pointerdown", "pointermove"])
            pad.addEventListener(type, hold, { signal });
        for (const type of ["pointerup", "pointercancel", "pointerleave"])
            pad.addEventListener(type, () => set(), { signal });
        set();
    }
}

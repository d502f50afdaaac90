import type { Step } from "./mirror.js";
/** Keeps each entity's last few states, and a clock that runs through them smoothly. */
export declare class History {
    #private;
    constructor(tickRate: number);
    /** The tick of the newest delta. */
    get tick(): number;
    /** The tick of the delayed picture, with its fraction. */
    shown(now: number): number;
    record(tick: number, steps: Step[], now: number): void;
    /** The states on either side of a tick, and how far it is from the first, from 0 to 1. */
    between(id: number, tick: number): {
        from: object | undefined;
        to: object | undefined;
        share: number;
    };
}

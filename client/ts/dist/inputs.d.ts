import { type Message } from "./message.js";
import type { Copy, Mirror } from "./mirror.js";
/** What a client tells a battle on the unreliable channel: acknowledgements, inputs and calls that may be lost. */
export declare class Inputs {
    #private;
    constructor(mirror: Mirror, joined: {
        playerId: string;
        tickRate: number;
        input: number;
    }, send: (report: object) => void);
    /** Throws a MusterError if the call cannot be made. */
    add(entity: number, message: Message, seenTick: number, numbered: boolean): void;
    /** Follows each delta that was applied. */
    confirm(input: number): void;
    /** The inputs on an entity that its state does not include yet, oldest first. */
    after({ id, input }: Copy): Message[];
    stop(): void;
}

import { type Frame } from "./frame.js";
/** Numbers a link's frames, and keeps the reliable ones until the server has them. It does no I/O. */
export declare class Sequence {
    #private;
    /** The texts of the frames that are not acknowledged, oldest first. */
    readonly unacked: string[];
    unackedBytes: number;
    /** Returns a frame's text. Throws if it is too large, and then uses no number. */
    write(frame: Frame): string;
    /** Counts a frame from the server. Returns false for a stale unreliable one; throws for one out of sequence. */
    read(frame: Frame): boolean;
}

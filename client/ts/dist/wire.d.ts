/** The messages of proto/muster/v1, and how their omitted zero values are filled in. */
import type { Offer } from "./download.js";
import { type MessageType } from "./message.js";
import type { Schema } from "./schema.js";
/** Leads to the next door. */
export interface Hop {
    nodeId: string;
    /** HOST:PORT of the TCP door. */
    publicAddr: string;
    websocketUrl: string;
    /** Opens that door once, for a short time. */
    pass: string;
}
/** Sends a player to a battle. */
export interface Assigned {
    battleId: string;
    playerId: string;
    mode: string;
    battle: Hop;
    /** For a streamed mode, the page to open instead of joining. */
    streamUrl: string;
    /** The battle is on a dedicated server: take battle.publicAddr and battle.pass there instead of joining. */
    dedicated: boolean;
}
export interface Participant {
    playerId: string;
    name: string;
    /** Counts from 0. */
    team: number;
    /** The role that matchmaking gave the player, or empty. */
    role: string;
    /** As it was when the player was matched. Absent if a room or a trip brought it. */
    rating?: {
        mean: number;
        deviation: number;
    };
}
export interface Joined {
    battleId: string;
    mode: string;
    playerId: string;
    tickRate: number;
    roster: Participant[];
    classes: string[];
    schemas: Schema[];
    input: number;
    spectator: boolean;
    restores: number;
    content?: Offer;
}
export interface Result {
    battleId: string;
    mode: string;
    /** Best first. */
    standings: Standing[];
    /** The ids of the players who won; empty for a draw. */
    winners: string[];
    ending: Ending;
    endedUnixMs: number;
    /** Why the cluster cut the battle short, such as "crash_loop", or empty. */
    reason: string;
}
export interface Standing extends Participant {
    score: number;
    /** Counts from 1. Players who tie share a rank. */
    rank: number;
}
export type Ending = "unspecified" | "finished" | "abandoned" | "fault" | "shutdown" | "lost";
export declare const Hop: MessageType<Hop>;
export declare const SignedIn: MessageType<{
    playerId: string;
    sessionId: string;
    lobby: Hop;
}>;
export declare const Result: MessageType<Result>;
export declare const Assigned: MessageType<Assigned>;
export declare const Joined: MessageType<Joined>;
export declare const Arrived: MessageType<{
    participant: Participant;
}>;

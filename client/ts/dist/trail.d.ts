import { MusterError } from "./error.js";
import { Result, type Hop } from "./wire.js";
export declare const pauseMs = 500;
/** Whether a battle may still run although its door or its link failed so. */
export declare function astray(error: unknown): boolean;
/** Whether a request to the Lobby that failed so is worth repeating. */
export declare function busy(error: unknown): boolean;
/** What a trail needs of a session. */
export interface Lobby {
    readonly error: MusterError | undefined;
    request(message: {
        type: string;
        fields: object;
    }): Promise<object | undefined>;
}
/** Finds one battle again, through the Lobby. */
export declare class Trail {
    #private;
    readonly lobby: Lobby;
    readonly battleId: string;
    readonly spectator: boolean;
    /** Ends any search. */
    abandoned: boolean;
    constructor(lobby: Lobby, battleId: string, spectator: boolean);
    /** Asks once. Resolves with a way into the battle, or without one and says whether there surely is none. */
    locate(): Promise<{
        hop?: Hop;
        sure: boolean;
    }>;
    /** Asks until the Lobby is sure. */
    search(): Promise<Hop | undefined>;
    /** Looks in the player's profile for the result of a battle that has ended without it. */
    result(): Promise<Result | undefined>;
}

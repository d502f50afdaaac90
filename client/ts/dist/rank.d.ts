export interface Board {
    name: string;
    /** What becomes of a player's score when it gets another. */
    keep: "best" | "latest" | "sum";
    /** A lower score is the better one, as with lap times. */
    lowestFirst: boolean;
    /** The present season, from 1. Earlier ones can still be read. */
    season: number;
}
export interface RankingQuery {
    /** By default the present one. */
    season?: number;
    /** At most 100; by default 10. */
    limit?: number;
    /** How many of the top to pass over. */
    offset?: number;
    /** Instead of the top: the entries around this player's, or none if it has none. */
    aroundMe?: boolean;
}
export interface Ranking {
    board: string;
    season: number;
    /** Best first. Of equal scores, the one that was reached first is the better. */
    entries: Ranked[];
    /** This player's entry, if it has one. */
    own: Ranked | undefined;
    /** How many entries the season has. */
    size: number;
}
export interface Ranked {
    /** From 1. */
    rank: number;
    playerId: string;
    name: string;
    score: number;
}
/** What is kept of one player in one season of a board. */
export interface Score {
    board: string;
    season: number;
    score: number;
    reachedUnixMs: number;
}
export declare const Boards: import("./message.js").MessageType<{
    boards: Board[];
}>;
export declare const Score: import("./message.js").MessageType<Score>;
export declare const Ranking: import("./message.js").MessageType<Ranking>;

/** Boards and rankings: the messages of rank.proto. */
import { choice, flag, list, nested, number, optional, shape, text } from "./shape.js";
const Board = shape("Board", { name: text, keep: choice("KEEP_", "best"), lowestFirst: flag, season: number });
const Ranked = shape("Ranked", { rank: number, playerId: text, name: text, score: number });
export const Boards = shape("Boards", { boards: list(nested(Board)) });
export const Score = shape("Score", { board: text, season: number, score: number, reachedUnixMs: number });
export const Ranking = shape("Ranking", {
    board: text,
    season: number,
    entries: list(nested(Ranked)),
    own: optional(nested(Ranked)),
    size: number,
});

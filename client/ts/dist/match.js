/** Tickets and ready checks: the messages of match.proto. */
import { failure, flag, number, shape, text } from "./shape.js";
export const Queued = shape("Queued", { ticketId: text, mode: text, sinceUnixMs: number, estimateMs: number });
export const QueueFailed = shape("QueueFailed", { error: failure });
export const ReadyCheck = shape("ReadyCheck", {
    ticketId: text,
    matchId: text,
    withinMs: number,
    accepted: number,
    players: number,
    failed: flag,
});

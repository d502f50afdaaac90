/** Tickets and ready checks: the messages of match.proto. */
import { failure, flag, number, shape, text } from "./shape.js";

/** What rules and match functions look at. They are the client's word, unless the game checks them. */
export interface SearchFields {
  numbers?: Record<string, number>;
  strings?: Record<string, string>;
  tags?: string[];
}

/** A ticket that waits. */
export interface Queued {
  ticketId: string;
  mode: string;
  /** By the server's clock; see Session.serverTime. */
  sinceUnixMs: number;
  /** How long such a ticket waits in all; zero if there is nothing to go by. */
  estimateMs: number;
}

/** Asks each player of a match to accept it, and comes again as others do. */
export interface ReadyCheck {
  ticketId: string;
  matchId: string;
  /** The time that is left. */
  withinMs: number;
  accepted: number;
  players: number;
  /** The match is off, and the ticket waits again with the time that it had waited. */
  failed: boolean;
}

export const Queued = shape<Queued>("Queued", { ticketId: text, mode: text, sinceUnixMs: number, estimateMs: number });
export const QueueFailed = shape("QueueFailed", { error: failure });

export const ReadyCheck = shape<ReadyCheck>("ReadyCheck", {
  ticketId: text,
  matchId: text,
  withinMs: number,
  accepted: number,
  players: number,
  failed: flag,
});

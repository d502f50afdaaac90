/** The profile, the wallet and mail: the messages of player.proto. */
import { flag, list, map, nested, number, shape, text } from "./shape.js";
import { Result } from "./wire.js";

/** How much of each currency. One that is missing counts as zero. */
export type Amounts = Record<string, number>;

export interface Rating {
  mean: number;
  deviation: number;
}

/** A player's own view of itself. */
export interface Profile {
  playerId: string;
  name: string;
  played: number;
  won: number;
  /** The last 10, newest first. */
  results: Result[];
  wallet: Amounts;
  /** By mode, once a matched battle of that mode has ended. */
  ratings: Record<string, Rating>;
}

/** What a battle's result brought this player. */
export interface Rewarded {
  battleId: string;
  mode: string;
  /** The change of each balance. */
  wallet: Amounts;
  /** The change of the rating's mean. */
  rating: number;
}

/** One line of a wallet's ledger. */
export interface Order {
  /** Counts a player's orders from 1. */
  number: number;
  /** "order:", "result:" or "mail:", then the id of that. */
  orderId: string;
  reason: string;
  change: Amounts;
  unixMs: number;
}

export interface Mail {
  mailId: string;
  subject: string;
  text: string;
  reward: Amounts;
  claimed: boolean;
  sentUnixMs: number;
  /** When it goes, with any reward that was not claimed. Zero for never. */
  expiresUnixMs: number;
}

/** An operator's word to everyone online. */
export interface Announcement {
  /** The same if it comes twice. */
  announcementId: string;
  text: string;
}

const amounts = map(number);
const Rating = shape<Rating>("Rating", { mean: number, deviation: number });

export const Profile = shape<Profile>("Profile", {
  playerId: text,
  name: text,
  played: number,
  won: number,
  results: list(nested(Result)),
  wallet: amounts,
  ratings: map(nested(Rating)),
});

export const Mail = shape<Mail>("Mail", {
  mailId: text,
  subject: text,
  text,
  reward: amounts,
  claimed: flag,
  sentUnixMs: number,
  expiresUnixMs: number,
});

export const Rewarded = shape<Rewarded>("Rewarded", { battleId: text, mode: text, wallet: amounts, rating: number });
export const Order = shape<Order>("Order", { number, orderId: text, reason: text, change: amounts, unixMs: number });
export const Orders = shape("Orders", { orders: list(nested(Order)) });
export const Inbox = shape("Inbox", { mail: list(nested(Mail)) });
export const Announcement = shape<Announcement>("Announcement", { announcementId: text, text });

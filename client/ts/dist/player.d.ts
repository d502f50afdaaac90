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
export declare const Profile: import("./message.js").MessageType<Profile>;
export declare const Mail: import("./message.js").MessageType<Mail>;
export declare const Rewarded: import("./message.js").MessageType<Rewarded>;
export declare const Order: import("./message.js").MessageType<Order>;
export declare const Orders: import("./message.js").MessageType<{
    orders: Order[];
}>;
export declare const Inbox: import("./message.js").MessageType<{
    mail: Mail[];
}>;
export declare const Announcement: import("./message.js").MessageType<Announcement>;

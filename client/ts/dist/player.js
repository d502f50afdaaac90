/** The profile, the wallet and mail: the messages of player.proto. */
import { flag, list, map, nested, number, shape, text } from "./shape.js";
import { Result } from "./wire.js";
const amounts = map(number);
const Rating = shape("Rating", { mean: number, deviation: number });
export const Profile = shape("Profile", {
    playerId: text,
    name: text,
    played: number,
    won: number,
    results: list(nested(Result)),
    wallet: amounts,
    ratings: map(nested(Rating)),
});
export const Mail = shape("Mail", {
    mailId: text,
    subject: text,
    text,
    reward: amounts,
    claimed: flag,
    sentUnixMs: number,
    expiresUnixMs: number,
});
export const Rewarded = shape("Rewarded", { battleId: text, mode: text, wallet: amounts, rating: number });
export const Order = shape("Order", { number, orderId: text, reason: text, change: amounts, unixMs: number });
export const Orders = shape("Orders", { orders: list(nested(Order)) });
export const Inbox = shape("Inbox", { mail: list(nested(Mail)) });
export const Announcement = shape("Announcement", { announcementId: text, text });

/** Gathers the pages of a player's export. */
import { ChatLine } from "./chat.js";
import type { Account } from "./login.js";
import { type Message } from "./message.js";
import { Mail, Order, Profile } from "./player.js";
import { Score } from "./rank.js";
import { Friends } from "./social.js";
/** All that is kept of a player. */
export interface Export {
    account: Account;
    profile: Profile;
    /** The game's own data, if it keeps any. */
    data: Message | undefined;
    friends: Friends;
    mail: Mail[];
    scores: Score[];
    orders: Order[];
    /** What the player has said in direct chats, as far as they keep it. */
    lines: ChatLine[];
}
/** Reads page after page, and waits when the Lobby asks it to. */
export declare function gather(read: (cursor: string) => Promise<object | undefined>): Promise<Export>;

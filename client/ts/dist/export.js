/** Gathers the pages of a player's export. */
import { ChatLine } from "./chat.js";
import { MusterError } from "./error.js";
import { unpack } from "./message.js";
import { Mail, Order, Profile } from "./player.js";
import { Score } from "./rank.js";
import { list, nested, number, optional, shape, text } from "./shape.js";
import { Friends } from "./social.js";
const account = shape("Account", { accountId: text, name: text, createdUnixMs: number, methods: list(text), zones: list(text) });
const Export = shape("Export", {
    account: nested(account),
    profile: nested(Profile),
    data: optional((value) => unpack(value)),
    friends: nested(Friends),
    mail: list(nested(Mail)),
    scores: list(nested(Score)),
    orders: list(nested(Order)),
    lines: list(nested(ChatLine)),
});
/** Reads page after page, and waits when the Lobby asks it to. */
export async function gather(read) {
    const all = {};
    for (let cursor = "";;) {
        try {
            const { next, ...page } = { ...(await read(cursor)) };
            for (const [key, value] of Object.entries(page)) {
                all[key] = Array.isArray(value) ? (all[key] ?? []).concat(value) : value;
            }
            cursor = text(next);
            if (!cursor)
                return Export.fill(all);
        }
        catch (error) {
            if (!(error instanceof MusterError && error.code === "rate_limited"))
                throw error;
            await new Promise((resolve) => setTimeout(resolve, Math.max(10, error.retryAfterMs)));
        }
    }
}

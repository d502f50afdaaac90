/** Chats: the messages of chat.proto. */
import { MusterError } from "./error.js";
import { choice, flag, list, nested, number, shape, text } from "./shape.js";
import { Member } from "./social.js";
export const ChatLine = shape("ChatLine", {
    kind: choice("CHAT_KIND_", "world"),
    number,
    from: nested(Member),
    toPlayerId: text,
    text,
    unixMs: number,
});
const Conversation = shape("Conversation", { player: nested(Member), unread: flag });
export const ChatHistory = shape("ChatHistory", { lines: list(nested(ChatLine)) });
export const Conversations = shape("Conversations", { conversations: list(nested(Conversation)) });
export function nameChat(chat) {
    if (chat === "world" || chat === "party" || chat === "room")
        return { kind: `CHAT_KIND_${chat.toUpperCase()}` };
    if (typeof chat?.playerId === "string")
        return { kind: "CHAT_KIND_DIRECT", playerId: chat.playerId };
    throw new MusterError("invalid", 'a chat is "world", "party", "room" or { playerId }');
}

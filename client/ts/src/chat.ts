/** Chats: the messages of chat.proto. */
import { MusterError } from "./error.js";
import { choice, flag, list, nested, number, shape, text } from "./shape.js";
import { Member } from "./social.js";

/** The zone's chat, that of the player's party or room, or the direct one with a player, such as a Member. */
export type Chat = "world" | "party" | "room" | { playerId: string };

export interface ChatLine {
  kind: "world" | "party" | "room" | "direct";
  /** Rises with each line of a chat, though not by one. */
  number: number;
  from: Member;
  /** For a direct chat, the player spoken to. */
  toPlayerId: string;
  /** Plain text that a player wrote. Show it with textContent, never as markup. */
  text: string;
  unixMs: number;
}

/** A direct chat. */
export interface Conversation {
  player: Member;
  /** A line came while this player was away. Reading the history clears it. */
  unread: boolean;
}

export const ChatLine = shape<ChatLine>("ChatLine", {
  kind: choice("CHAT_KIND_", "world"),
  number,
  from: nested(Member),
  toPlayerId: text,
  text,
  unixMs: number,
});

const Conversation = shape<Conversation>("Conversation", { player: nested(Member), unread: flag });

export const ChatHistory = shape("ChatHistory", { lines: list(nested(ChatLine)) });
export const Conversations = shape("Conversations", { conversations: list(nested(Conversation)) });

export function nameChat(chat: Chat): object {
  if (chat === "world" || chat === "party" || chat === "room") return { kind: `CHAT_KIND_${chat.toUpperCase()}` };
  if (typeof chat?.playerId === "string") return { kind: "CHAT_KIND_DIRECT", playerId: chat.playerId };
  throw new MusterError("invalid", 'a chat is "world", "party", "room" or { playerId }');
}

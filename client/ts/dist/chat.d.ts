import { Member } from "./social.js";
/** The zone's chat, that of the player's party or room, or the direct one with a player, such as a Member. */
export type Chat = "world" | "party" | "room" | {
    playerId: string;
};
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
export declare const ChatLine: import("./message.js").MessageType<ChatLine>;
export declare const ChatHistory: import("./message.js").MessageType<{
    lines: ChatLine[];
}>;
export declare const Conversations: import("./message.js").MessageType<{
    conversations: Conversation[];
}>;
export declare function nameChat(chat: Chat): object;

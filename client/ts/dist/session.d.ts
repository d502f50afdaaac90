import { Battle } from "./battle.js";
import { ChatLine, type Chat, type Conversation } from "./chat.js";
import type { Content } from "./content.js";
import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import { type SessionEvents } from "./events.js";
import { type Export } from "./export.js";
import type { LinkStats, Visit } from "./link.js";
import type { LoginOptions, Token } from "./login.js";
import { Queued, type SearchFields } from "./match.js";
import type { MessageType } from "./message.js";
import { Profile, type Mail, type Order } from "./player.js";
import { Ranking, type Board, type RankingQuery } from "./rank.js";
import { Room, type Listing, type Mode, type RoomOptions } from "./room.js";
import { Friend, Friends, Party } from "./social.js";
import { type Entrance, type Entry } from "./tether.js";
import { Assigned, type Result } from "./wire.js";
/** A signed-in player's link to its Lobby. It stays open during battles. Failures are MusterErrors. */
export declare class Session extends Emitter<SessionEvents> {
    #private;
    /** Use login. */
    constructor(entry: Entry, entrance: Entrance, options: LoginOptions);
    /** The same at every login. */
    get playerId(): string;
    /** Names the newest login. */
    get sessionId(): string;
    /** The battle that the player was still in at the newest login, or "". findBattle leads back to it. */
    get battleId(): string;
    /** The game's data as of the newest login. It is empty if the game has none. */
    get content(): Content;
    get token(): Token;
    /** The hops taken: Login, the Lobby, and the newest battle's worker. */
    get hops(): readonly Visit[];
    /** The newest state of the party that the player is in. */
    get party(): Party | undefined;
    /** The newest state of the room that the player is in. */
    get room(): Room | undefined;
    /** The ticket that waits for the player or its party. */
    get ticket(): Queued | undefined;
    /** Why the session ended, once it has. */
    get error(): MusterError | undefined;
    /** The traffic of the link to the Lobby. */
    get stats(): LinkStats;
    /** Estimates the Lobby's clock, in milliseconds since 1970. */
    serverTime(): number;
    /** Ends the session. A battle has a link of its own and goes on. */
    close(): void;
    /** Sends one of the game's own requests, and reads its answer as reply if that is given. */
    call<T>(type: MessageType<T>, fields?: Partial<NoInfer<T>>): Promise<void>;
    call<T, R>(type: MessageType<T>, fields: Partial<NoInfer<T>>, reply: MessageType<R>): Promise<R>;
    /** Listens for what the game pushes of one type, and returns the function that stops it. */
    onEvent<T>(type: MessageType<T>, listener: (event: T) => void): () => void;
    /** The name, wallet, ratings and last results. A result gets there shortly after its battle, with the event "rewarded". */
    profile(): Promise<Profile>;
    /**
     * Waits until the profile has a battle's result. That is how a battle on a dedicated server ends, also one
     * whose server has failed. After patienceMs it fails with "timed_out".
     */
    result(battleId: string, patienceMs?: number): Promise<Result>;
    /** The wallet's ledger, newest first: 50 lines, or up to 200. before is the last number of the page before. */
    orders(page?: {
        before?: number;
        limit?: number;
    }): Promise<Order[]>;
    /** Newest first. */
    mail(): Promise<Mail[]>;
    /** Puts a mail's reward into the wallet, once. */
    claimMail(mailId: string): Promise<Profile>;
    /** Deletes a mail that has no reward left. */
    deleteMail(mailId: string): Promise<void>;
    /** The game's rankings, each with its present season. */
    boards(): Promise<Board[]>;
    /** A board's top or the entries around this player's, and this player's own. */
    ranking(board: string, query?: RankingQuery): Promise<Ranking>;
    /** All that is kept of the player. It takes several requests. */
    export(): Promise<Export>;
    /** Resolves once it is certain that the account goes, with its characters in every zone. The session then ends with "deleted". */
    deleteAccount(): Promise<void>;
    /** Friends, requests, and blocked and muted players. The event "friend" follows what others change. */
    friends(): Promise<Friends>;
    /** Asks a player of the same zone, online or not, or accepts its request. */
    addFriend(playerId: string): Promise<Friend>;
    /** Ends a friendship, or declines or withdraws a request. */
    removeFriend(playerId: string): Promise<void>;
    /** Ends any friendship, and keeps away a player's requests, invitations and lines, and the player itself in matches. */
    block(playerId: string, blocked?: boolean): Promise<Friends>;
    /** Hides a player's lines in every chat, or shows them again. */
    mute(playerId: string, muted?: boolean): Promise<Friends>;
    /** Enters the world chat for this session, and returns its history. A line that is said just then may also come as an event. */
    joinWorld(): Promise<ChatLine[]>;
    leaveWorld(): Promise<void>;
    /** Adds a line, which comes as the event "line" to everyone in the chat, this player too. */
    say(chat: Chat, text: string): Promise<ChatLine>;
    /** A chat's last 50 lines, oldest first. */
    history(chat: Chat): Promise<ChatLine[]>;
    /** The player's direct chats, the latest first. */
    conversations(): Promise<Conversation[]>;
    /** Invites a player who is online, and first opens a party if this one has none. Only the leader may. */
    inviteToParty(playerId: string): Promise<Party>;
    /** Accepts an invitation. */
    joinParty(partyId: string): Promise<Party>;
    /** Also ends the party's ticket. */
    leaveParty(): Promise<void>;
    /** Only the leader may. */
    kickFromParty(playerId: string): Promise<void>;
    /** Makes another member the leader. */
    handOverParty(playerId: string): Promise<void>;
    modes(): Promise<Mode[]>;
    /** Up to 50 listed rooms with a free place, by id. after is the last id of the page before. */
    rooms(filter?: {
        mode?: string;
        after?: string;
    }): Promise<Listing[]>;
    /** Opens a room with this player as its host. */
    openRoom(mode: string, options?: RoomOptions): Promise<Room>;
    /** A player who was invited needs no password. */
    joinRoom(roomId: string, password?: string): Promise<Room>;
    /** Invites a player who is online to this one's room. */
    inviteToRoom(playerId: string): Promise<void>;
    /** Says whether the room's host may start. */
    setReady(ready?: boolean): Promise<void>;
    /** Only the host may. The player cannot come back uninvited. */
    kickFromRoom(playerId: string): Promise<void>;
    /** A waiting assignment() rejects with the code "left". */
    leaveRoom(): Promise<void>;
    /** Starts the room's battle once the others are ready. Only the host may; every member gets an assignment. */
    startRoom(): Promise<void>;
    /** Names the roles that the player will play, favourite first, for later tickets. None means any. */
    setRoles(roles: string[]): Promise<void>;
    /**
     * Times the round trip to each region that has workers, in milliseconds, and reports the times for the
     * player's later tickets. It takes 3 s at most, and leaves out a region that does not answer by then.
     */
    measureRegions(): Promise<Record<string, number>>;
    /** Asks for a match, for the whole party if the player leads one. assignment() gives the outcome. */
    queue(mode: string, fields?: SearchFields): Promise<Queued>;
    /** Accepts the match of a "readyCheck" event, or declines it and so ends the ticket. */
    answerReadyCheck(matchId: string, accept?: boolean): Promise<void>;
    /** Gives up the ticket, also the party's. A waiting assignment() or play() rejects with the code "left". */
    leaveQueue(): Promise<void>;
    /** Queues, waits for a match and joins the battle. It answers no ready check. */
    play(mode: string, fields?: SearchFields): Promise<Battle>;
    /** Waits until the queue or the room leads to a battle. Each assignment is returned once. */
    assignment(): Promise<Assigned>;
    /** A new way into the player's battle, for join or for its dedicated server. Rejects with "not_found" if it has no place in a running one. */
    findBattle(): Promise<Assigned>;
    /** Follows the hop to the battle. Add listeners before the next await, and none is missed. */
    join(assigned: Assigned): Promise<Battle>;
    /** Joins a running battle as a spectator, if its mode allows that. */
    watch(battleId: string): Promise<Battle>;
}

import { Battle } from "./battle.js";
import { ChatHistory, ChatLine, Conversations, nameChat, type Chat, type Conversation } from "./chat.js";
import type { Content } from "./content.js";
import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import { holder, type SessionEvents } from "./events.js";
import { gather, type Export } from "./export.js";
import { follow } from "./hop.js";
import type { Follow } from "./leg.js";
import type { LinkStats, Visit } from "./link.js";
import type { LoginOptions, Token } from "./login.js";
import { Queued, type SearchFields } from "./match.js";
import type { MessageType } from "./message.js";
import { Inbox, Orders, Profile, type Mail, type Order } from "./player.js";
import { Boards, Ranking, type Board, type RankingQuery } from "./rank.js";
import { measure, Regions } from "./regions.js";
import { Modes, Room, Rooms, type Listing, type Mode, type RoomOptions } from "./room.js";
import { Friend, Friends, Party } from "./social.js";
import { Tether, type Entrance, type Entry } from "./tether.js";
import { busy, pauseMs, Trail } from "./trail.js";
import { Whereabouts } from "./whereabouts.js";
import { Assigned, type Result } from "./wire.js";

/** A signed-in player's link to its Lobby. It stays open during battles. Failures are MusterErrors. */
export class Session extends Emitter<SessionEvents> {
  readonly #tether: Tether;
  readonly #options: LoginOptions;
  readonly #where = new Whereabouts();
  #worker: Visit | undefined;

  /** Use login. */
  constructor(entry: Entry, entrance: Entrance, options: LoginOptions) {
    super();
    this.#options = options;
    this.#tether = new Tether(entry, entrance, holder(this.#where, (name, value) => this.emit(name, value)));
  }

  /** The same at every login. */
  get playerId(): string {
    return this.#tether.entry.signedIn.playerId;
  }

  /** Names the newest login. */
  get sessionId(): string {
    return this.#tether.entry.signedIn.sessionId;
  }

  /** The battle that the player was still in at the newest login, or "". findBattle leads back to it. */
  get battleId(): string {
    return this.#tether.entry.signedIn.battleId;
  }

  /** The game's data as of the newest login. It is empty if the game has none. */
  get content(): Content {
    return this.#tether.entry.content;
  }

  get token(): Token {
    return this.#tether.entry.signedIn.token;
  }

  /** The hops taken: Login, the Lobby, and the newest battle's worker. */
  get hops(): readonly Visit[] {
    const { login, lobby } = this.#tether.entry;
    return this.#worker ? [login, lobby, this.#worker] : [login, lobby];
  }

  /** The newest state of the party that the player is in. */
  get party(): Party | undefined {
    return this.#where.party;
  }

  /** The newest state of the room that the player is in. */
  get room(): Room | undefined {
    return this.#where.room;
  }

  /** The ticket that waits for the player or its party. */
  get ticket(): Queued | undefined {
    return this.#where.ticket;
  }

  /** Why the session ended, once it has. */
  get error(): MusterError | undefined {
    return this.#tether.error;
  }

  /** The traffic of the link to the Lobby. */
  get stats(): LinkStats {
    return this.#tether.stats;
  }

  /** Estimates the Lobby's clock, in milliseconds since 1970. */
  serverTime(): number {
    return this.#tether.entry.link.serverTime();
  }

  /** Ends the session. A battle has a link of its own and goes on. */
  close(): void {
    this.#tether.close();
  }

  /** Sends one of the game's own requests, and reads its answer as reply if that is given. */
  call<T>(type: MessageType<T>, fields?: Partial<NoInfer<T>>): Promise<void>;
  call<T, R>(type: MessageType<T>, fields: Partial<NoInfer<T>>, reply: MessageType<R>): Promise<R>;
  async call(type: MessageType<unknown>, fields: object = {}, reply?: MessageType<unknown>): Promise<unknown> {
    const answer = await this.#tether.request({ type: type.name, fields });
    return reply?.fill(answer);
  }

  /** Listens for what the game pushes of one type, and returns the function that stops it. */
  onEvent<T>(type: MessageType<T>, listener: (event: T) => void): () => void {
    return this.on("event", (message) => {
      if (message.type === type.name) listener(type.fill(message.fields));
    });
  }

  /** The name, wallet, ratings and last results. A result gets there shortly after its battle, with the event "rewarded". */
  profile(): Promise<Profile> {
    return this.#ask(Profile, "GetProfile");
  }

  /**
   * Waits until the profile has a battle's result. That is how a battle on a dedicated server ends, also one
   * whose server has failed. After patienceMs it fails with "timed_out".
   */
  result(battleId: string, patienceMs?: number): Promise<Result> {
    return new Promise((resolve, reject) => {
      const stop = () => {
        clearTimeout(timer);
        listeners.forEach((remove) => remove());
      };
      const fail = (error: MusterError) => {
        stop();
        reject(error);
      };
      const see = (profile: Profile) => {
        const found = profile.results.find((result) => result.battleId === battleId);
        if (!found) return;
        stop();
        resolve(found);
      };
      const look = (): void =>
        void this.profile().then(see, (error: unknown) => (busy(error) && !this.error ? setTimeout(look, pauseMs) : fail(error as MusterError)));
      const giveUp = () => fail(new MusterError("timed_out", "gave up waiting for the battle's result"));
      const timer = patienceMs === undefined ? undefined : setTimeout(giveUp, Math.min(patienceMs, 2 ** 31 - 1));
      const listeners = [this.on("profile", see), this.on("signedIn", look), this.on("close", fail)];
      look();
    });
  }

  /** The wallet's ledger, newest first: 50 lines, or up to 200. before is the last number of the page before. */
  async orders(page: { before?: number; limit?: number } = {}): Promise<Order[]> {
    return (await this.#ask(Orders, "ListOrders", page)).orders;
  }

  /** Newest first. */
  async mail(): Promise<Mail[]> {
    return (await this.#ask(Inbox, "ListMail")).mail;
  }

  /** Puts a mail's reward into the wallet, once. */
  claimMail(mailId: string): Promise<Profile> {
    return this.#ask(Profile, "ClaimMail", { mailId });
  }

  /** Deletes a mail that has no reward left. */
  deleteMail(mailId: string): Promise<void> {
    return this.#do("DeleteMail", { mailId });
  }

  /** The game's rankings, each with its present season. */
  async boards(): Promise<Board[]> {
    return (await this.#ask(Boards, "ListBoards")).boards;
  }

  /** A board's top or the entries around this player's, and this player's own. */
  ranking(board: string, query: RankingQuery = {}): Promise<Ranking> {
    return this.#ask(Ranking, "GetRanking", { ...query, board });
  }

  /** All that is kept of the player. It takes several requests. */
  export(): Promise<Export> {
    return gather((cursor) => this.#request("ExportPlayer", { cursor }));
  }

  /** Resolves once it is certain that the account goes, with its characters in every zone. The session then ends with "deleted". */
  async deleteAccount(): Promise<void> {
    await this.#do("DeleteAccount").catch((error: unknown) => {
      if (this.error?.code !== "deleted") throw error; // the close may overtake the answer
    });
  }

  /** Friends, requests, and blocked and muted players. The event "friend" follows what others change. */
  friends(): Promise<Friends> {
    return this.#ask(Friends, "ListFriends");
  }

  /** Asks a player of the same zone, online or not, or accepts its request. */
  addFriend(playerId: string): Promise<Friend> {
    return this.#ask(Friend, "AddFriend", { playerId });
  }

  /** Ends a friendship, or declines or withdraws a request. */
  removeFriend(playerId: string): Promise<void> {
    return this.#do("RemoveFriend", { playerId });
  }

  /** Ends any friendship, and keeps away a player's requests, invitations and lines, and the player itself in matches. */
  block(playerId: string, blocked = true): Promise<Friends> {
    return this.#ask(Friends, "Block", { playerId, blocked });
  }

  /** Hides a player's lines in every chat, or shows them again. */
  mute(playerId: string, muted = true): Promise<Friends> {
    return this.#ask(Friends, "Mute", { playerId, muted });
  }

  /** Enters the world chat for this session, and returns its history. A line that is said just then may also come as an event. */
  async joinWorld(): Promise<ChatLine[]> {
    return (await this.#ask(ChatHistory, "JoinWorld")).lines;
  }

  leaveWorld(): Promise<void> {
    return this.#do("LeaveWorld");
  }

  /** Adds a line, which comes as the event "line" to everyone in the chat, this player too. */
  async say(chat: Chat, text: string): Promise<ChatLine> {
    return this.#ask(ChatLine, "Say", { chat: nameChat(chat), text });
  }

  /** A chat's last 50 lines, oldest first. */
  async history(chat: Chat): Promise<ChatLine[]> {
    return (await this.#ask(ChatHistory, "ReadChat", { chat: nameChat(chat) })).lines;
  }

  /** The player's direct chats, the latest first. */
  async conversations(): Promise<Conversation[]> {
    return (await this.#ask(Conversations, "ListConversations")).conversations;
  }

  /** Invites a player who is online, and first opens a party if this one has none. Only the leader may. */
  async inviteToParty(playerId: string): Promise<Party> {
    return this.#where.seeParty(await this.#ask(Party, "InviteToParty", { playerId }));
  }

  /** Accepts an invitation. */
  async joinParty(partyId: string): Promise<Party> {
    return this.#where.seeParty(await this.#ask(Party, "JoinParty", { partyId }));
  }

  /** Also ends the party's ticket. */
  async leaveParty(): Promise<void> {
    await this.#do("LeaveParty");
    this.#where.party = undefined;
  }

  /** Only the leader may. */
  kickFromParty(playerId: string): Promise<void> {
    return this.#do("KickFromParty", { playerId });
  }

  /** Makes another member the leader. */
  handOverParty(playerId: string): Promise<void> {
    return this.#do("HandOverParty", { playerId });
  }

  async modes(): Promise<Mode[]> {
    return (await this.#ask(Modes, "ListModes")).modes;
  }

  /** Up to 50 listed rooms with a free place, by id. after is the last id of the page before. */
  async rooms(filter: { mode?: string; after?: string } = {}): Promise<Listing[]> {
    return (await this.#ask(Rooms, "ListRooms", filter)).rooms;
  }

  /** Opens a room with this player as its host. */
  openRoom(mode: string, options: RoomOptions = {}): Promise<Room> {
    return this.#where.begin(this.#ask(Room, "OpenRoom", { ...options, mode }), (room) => this.#where.seeRoom(room));
  }

  /** A player who was invited needs no password. */
  joinRoom(roomId: string, password = ""): Promise<Room> {
    return this.#where.begin(this.#ask(Room, "JoinRoom", { roomId, password }), (room) => this.#where.seeRoom(room));
  }

  /** Invites a player who is online to this one's room. */
  inviteToRoom(playerId: string): Promise<void> {
    return this.#do("InviteToRoom", { playerId });
  }

  /** Says whether the room's host may start. */
  setReady(ready = true): Promise<void> {
    return this.#do("SetReady", { ready });
  }

  /** Only the host may. The player cannot come back uninvited. */
  kickFromRoom(playerId: string): Promise<void> {
    return this.#do("KickFromRoom", { playerId });
  }

  /** A waiting assignment() rejects with the code "left". */
  async leaveRoom(): Promise<void> {
    await this.#do("LeaveRoom");
    this.#where.leave("room");
  }

  /** Starts the room's battle once the others are ready. Only the host may; every member gets an assignment. */
  startRoom(): Promise<void> {
    return this.#do("StartRoom");
  }

  /** Names the roles that the player will play, favourite first, for later tickets. None means any. */
  setRoles(roles: string[]): Promise<void> {
    return this.#do("SetRoles", { roles });
  }

  /**
   * Times the round trip to each region that has workers, in milliseconds, and reports the times for the
   * player's later tickets. It takes 3 s at most, and leaves out a region that does not answer by then.
   */
  async measureRegions(): Promise<Record<string, number>> {
    const ms = await measure((await this.#ask(Regions, "ListRegions")).regions);
    await this.#do("SetLatencies", { ms });
    return ms;
  }

  /** Asks for a match, for the whole party if the player leads one. assignment() gives the outcome. */
  queue(mode: string, fields: SearchFields = {}): Promise<Queued> {
    return this.#where.begin(this.#ask(Queued, "JoinQueue", { mode, fields }), (ticket) => this.#where.seeTicket(ticket));
  }

  /** Accepts the match of a "readyCheck" event, or declines it and so ends the ticket. */
  answerReadyCheck(matchId: string, accept = true): Promise<void> {
    return this.#do("AnswerReadyCheck", { matchId, accept });
  }

  /** Gives up the ticket, also the party's. A waiting assignment() or play() rejects with the code "left". */
  async leaveQueue(): Promise<void> {
    await this.#do("LeaveQueue");
    this.#where.leave("ticket");
  }

  /** Queues, waits for a match and joins the battle. It answers no ready check. */
  async play(mode: string, fields: SearchFields = {}): Promise<Battle> {
    await this.queue(mode, fields);
    return this.join(await this.assignment());
  }

  /** Waits until the queue or the room leads to a battle. Each assignment is returned once. */
  assignment(): Promise<Assigned> {
    return this.#where.next(this.error);
  }

  /** A new way into the player's battle, for join or for its dedicated server. Rejects with "not_found" if it has no place in a running one. */
  findBattle(): Promise<Assigned> {
    return this.#ask(Assigned, "FindBattle");
  }

  /** Follows the hop to the battle. Add listeners before the next await, and none is missed. */
  async join(assigned: Assigned): Promise<Battle> {
    if (assigned.streamUrl) {
      throw new MusterError("invalid", `mode ${assigned.mode} is streamed; open the assignment's streamUrl instead`);
    }
    if (assigned.dedicated) {
      throw new MusterError("invalid", `mode ${assigned.mode} runs on a dedicated server; take the hop's address and pass there yourself, and wait for result()`);
    }
    const visited = (visit: Visit) => void (this.#worker = visit);
    const enter: Follow = async (hop) => {
      const [link, visit] = await follow("battle", hop, this.#options.WebSocket);
      visited(visit);
      return [link, visit, this.#options.contentCache];
    };
    const battle = await Battle.join(enter, assigned.battle, new Trail(this.#tether, assigned.battleId, assigned.playerId !== this.playerId));
    battle.on("moved", visited);
    return battle;
  }

  /** Joins a running battle as a spectator, if its mode allows that. */
  async watch(battleId: string): Promise<Battle> {
    return this.join(await this.#ask(Assigned, "WatchBattle", { battleId }));
  }

  #request(name: string, fields: object): Promise<object | undefined> {
    return this.#tether.request({ type: `muster.v1.${name}`, fields });
  }

  async #ask<R>(reply: MessageType<R>, name: string, fields: object = {}): Promise<R> {
    return reply.fill(await this.#request(name, fields));
  }

  async #do(name: string, fields: object = {}): Promise<void> {
    await this.#request(name, fields);
  }
}

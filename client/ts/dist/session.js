import { Battle } from "./battle.js";
import { ChatHistory, ChatLine, Conversations, nameChat } from "./chat.js";
import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import { holder } from "./events.js";
import { gather } from "./export.js";
import { follow } from "./hop.js";
import { Queued } from "./match.js";
import { Inbox, Orders, Profile } from "./player.js";
import { Boards, Ranking } from "./rank.js";
import { measure, Regions } from "./regions.js";
import { Modes, Room, Rooms } from "./room.js";
import { Friend, Friends, Party } from "./social.js";
import { Tether } from "./tether.js";
import { busy, pauseMs, Trail } from "./trail.js";
import { Whereabouts } from "./whereabouts.js";
import { Assigned } from "./wire.js";
/** A signed-in player's link to its Lobby. It stays open during battles. Failures are MusterErrors. */
export class Session extends Emitter {
    #tether;
    #options;
    #where = new Whereabouts();
    #worker;
    /** Use login. */
    constructor(entry, entrance, options) {
        super();
        this.#options = options;
        this.#tether = new Tether(entry, entrance, holder(this.#where, (name, value) => this.emit(name, value)));
    }
    /** The same at every login. */
    get playerId() {
        return this.#tether.entry.signedIn.playerId;
    }
    /** Names the newest login. */
    get sessionId() {
        return this.#tether.entry.signedIn.sessionId;
    }
    /** The battle that the player was still in at the newest login, or "". findBattle leads back to it. */
    get battleId() {
        return this.#tether.entry.signedIn.battleId;
    }
    /** The game's data as of the newest login. It is empty if the game has none. */
    get content() {
        return this.#tether.entry.content;
    }
    get token() {
        return this.#tether.entry.signedIn.token;
    }
    /** The hops taken: Login, the Lobby, and the newest battle's worker. */
    get hops() {
        const { login, lobby } = this.#tether.entry;
        return this.#worker ? [login, lobby, this.#worker] : [login, lobby];
    }
    /** The newest state of the party that the player is in. */
    get party() {
        return this.#where.party;
    }
    /** The newest state of the room that the player is in. */
    get room() {
        return this.#where.room;
    }
    /** The ticket that waits for the player or its party. */
    get ticket() {
        return this.#where.ticket;
    }
    /** Why the session ended, once it has. */
    get error() {
        return this.#tether.error;
    }
    /** The traffic of the link to the Lobby. */
    get stats() {
        return this.#tether.stats;
    }
    /** Estimates the Lobby's clock, in milliseconds since 1970. */
    serverTime() {
        return this.#tether.entry.link.serverTime();
    }
    /** Ends the session. A battle has a link of its own and goes on. */
    close() {
        this.#tether.close();
    }
    async call(type, fields = {}, reply) {
        const answer = await this.#tether.request({ type: type.name, fields });
        return reply?.fill(answer);
    }
    /** Listens for what the game pushes of one type, and returns the function that stops it. */
    onEvent(type, listener) {
        return this.on("event", (message) => {
            if (message.type === type.name)
                listener(type.fill(message.fields));
        });
    }
    /** The name, wallet, ratings and last results. A result gets there shortly after its battle, with the event "rewarded". */
    profile() {
        return this.#ask(Profile, "GetProfile");
    }
    /**
     * Waits until the profile has a battle's result. That is how a battle on a dedicated server ends, also one
     * whose server has failed. After patienceMs it fails with "timed_out".
     */
    result(battleId, patienceMs) {
        return new Promise((resolve, reject) => {
            const stop = () => {
                clearTimeout(timer);
                listeners.forEach((remove) => remove());
            };
            const fail = (error) => {
                stop();
                reject(error);
            };
            const see = (profile) => {
                const found = profile.results.find((result) => result.battleId === battleId);
                if (!found)
                    return;
                stop();
                resolve(found);
            };
            const look = () => void this.profile().then(see, (error) => (busy(error) && !this.error ? setTimeout(look, pauseMs) : fail(error)));
            const giveUp = () => fail(new MusterError("timed_out", "gave up waiting for the battle's result"));
            const timer = patienceMs === undefined ? undefined : setTimeout(giveUp, Math.min(patienceMs, 2 ** 31 - 1));
            const listeners = [this.on("profile", see), this.on("signedIn", look), this.on("close", fail)];
            look();
        });
    }
    /** The wallet's ledger, newest first: 50 lines, or up to 200. before is the last number of the page before. */
    async orders(page = {}) {
        return (await this.#ask(Orders, "ListOrders", page)).orders;
    }
    /** Newest first. */
    async mail() {
        return (await this.#ask(Inbox, "ListMail")).mail;
    }
    /** Puts a mail's reward into the wallet, once. */
    claimMail(mailId) {
        return this.#ask(Profile, "ClaimMail", { mailId });
    }
    /** Deletes a mail that has no reward left. */
    deleteMail(mailId) {
        return this.#do("DeleteMail", { mailId });
    }
    /** The game's rankings, each with its present season. */
    async boards() {
        return (await this.#ask(Boards, "ListBoards")).boards;
    }
    /** A board's top or the entries around this player's, and this player's own. */
    ranking(board, query = {}) {
        return this.#ask(Ranking, "GetRanking", { ...query, board });
    }
    /** All that is kept of the player. It takes several requests. */
    export() {
        return gather((cursor) => this.#request("ExportPlayer", { cursor }));
    }
    /** Resolves once it is certain that the account goes, with its characters in every zone. The session then ends with "deleted". */
    async deleteAccount() {
        await this.#do("DeleteAccount").catch((error) => {
            if (this.error?.code !== "deleted")
                throw error; // the close may overtake the answer
        });
    }
    /** Friends, requests, and blocked and muted players. The event "friend" follows what others change. */
    friends() {
        return this.#ask(Friends, "ListFriends");
    }
    /** Asks a player of the same zone, online or not, or accepts its request. */
    addFriend(playerId) {
        return this.#ask(Friend, "AddFriend", { playerId });
    }
    /** Ends a friendship, or declines or withdraws a request. */
    removeFriend(playerId) {
        return this.#do("RemoveFriend", { playerId });
    }
    /** Ends any friendship, and keeps away a player's requests, invitations and lines, and the player itself in matches. */
    block(playerId, blocked = true) {
        return this.#ask(Friends, "Block", { playerId, blocked });
    }
    /** Hides a player's lines in every chat, or shows them again. */
    mute(playerId, muted = true) {
        return this.#ask(Friends, "Mute", { playerId, muted });
    }
    /** Enters the world chat for this session, and returns its history. A line that is said just then may also come as an event. */
    async joinWorld() {
        return (await this.#ask(ChatHistory, "JoinWorld")).lines;
    }
    leaveWorld() {
        return this.#do("LeaveWorld");
    }
    /** Adds a line, which comes as the event "line" to everyone in the chat, this player too. */
    async say(chat, text) {
        return this.#ask(ChatLine, "Say", { chat: nameChat(chat), text });
    }
    /** A chat's last 50 lines, oldest first. */
    async history(chat) {
        return (await this.#ask(ChatHistory, "ReadChat", { chat: nameChat(chat) })).lines;
    }
    /** The player's direct chats, the latest first. */
    async conversations() {
        return (await this.#ask(Conversations, "ListConversations")).conversations;
    }
    /** Invites a player who is online, and first opens a party if this one has none. Only the leader may. */
    async inviteToParty(playerId) {
        return this.#where.seeParty(await this.#ask(Party, "InviteToParty", { playerId }));
    }
    /** Accepts an invitation. */
    async joinParty(partyId) {
        return this.#where.seeParty(await this.#ask(Party, "JoinParty", { partyId }));
    }
    /** Also ends the party's ticket. */
    async leaveParty() {
        await this.#do("LeaveParty");
        this.#where.party = undefined;
    }
    /** Only the leader may. */
    kickFromParty(playerId) {
        return this.#do("KickFromParty", { playerId });
    }
    /** Makes another member the leader. */
    handOverParty(playerId) {
        return this.#do("HandOverParty", { playerId });
    }
    async modes() {
        return (await this.#ask(Modes, "ListModes")).modes;
    }
    /** Up to 50 listed rooms with a free place, by id. after is the last id of the page before. */
    async rooms(filter = {}) {
        return (await this.#ask(Rooms, "ListRooms", filter)).rooms;
    }
    /** Opens a room with this player as its host. */
    openRoom(mode, options = {}) {
        return this.#where.begin(this.#ask(Room, "OpenRoom", { ...options, mode }), (room) => this.#where.seeRoom(room));
    }
    /** A player who was invited needs no password. */
    joinRoom(roomId, password = "") {
        return this.#where.begin(this.#ask(Room, "JoinRoom", { roomId, password }), (room) => this.#where.seeRoom(room));
    }
    /** Invites a player who is online to this one's room. */
    inviteToRoom(playerId) {
        return this.#do("InviteToRoom", { playerId });
    }
    /** Says whether the room's host may start. */
    setReady(ready = true) {
        return this.#do("SetReady", { ready });
    }
    /** Only the host may. The player cannot come back uninvited. */
    kickFromRoom(playerId) {
        return this.#do("KickFromRoom", { playerId });
    }
    /** A waiting assignment() rejects with the code "left". */
    async leaveRoom() {
        await this.#do("LeaveRoom");
        this.#where.leave("room");
    }
    /** Starts the room's battle once the others are ready. Only the host may; every member gets an assignment. */
    startRoom() {
        return this.#do("StartRoom");
    }
    /** Names the roles that the player will play, favourite first, for later tickets. None means any. */
    setRoles(roles) {
        return this.#do("SetRoles", { roles });
    }
    /**
     * Times the round trip to each region that has workers, in milliseconds, and reports the times for the
     * player's later tickets. It takes 3 s at most, and leaves out a region that does not answer by then.
     */
    async measureRegions() {
        const ms = await measure((await this.#ask(Regions, "ListRegions")).regions);
        await this.#do("SetLatencies", { ms });
        return ms;
    }
    /** Asks for a match, for the whole party if the player leads one. assignment() gives the outcome. */
    queue(mode, fields = {}) {
        return this.#where.begin(this.#ask(Queued, "JoinQueue", { mode, fields }), (ticket) => this.#where.seeTicket(ticket));
    }
    /** Accepts the match of a "readyCheck" event, or declines it and so ends the ticket. */
    answerReadyCheck(matchId, accept = true) {
        return this.#do("AnswerReadyCheck", { matchId, accept });
    }
    /** Gives up the ticket, also the party's. A waiting assignment() or play() rejects with the code "left". */
    async leaveQueue() {
        await this.#do("LeaveQueue");
        this.#where.leave("ticket");
    }
    /** Queues, waits for a match and joins the battle. It answers no ready check. */
    async play(mode, fields = {}) {
        await this.queue(mode, fields);
        return this.join(await this.assignment());
    }
    /** Waits until the queue or the room leads to a battle. Each assignment is returned once. */
    assignment() {
        return this.#where.next(this.error);
    }
    /** A new way into the player's battle, for join or for its dedicated server. Rejects with "not_found" if it has no place in a running one. */
    findBattle() {
        return this.#ask(Assigned, "FindBattle");
    }
    /** Follows the hop to the battle. Add listeners before the next await, and none is missed. */
    async join(assigned) {
        if (assigned.streamUrl) {
            throw new MusterError("invalid", `mode ${assigned.mode} is streamed; open the assignment's streamUrl instead`);
        }
        if (assigned.dedicated) {
            throw new MusterError("invalid", `mode ${assigned.mode} runs on a dedicated server; take the hop's address and pass there yourself, and wait for result()`);
        }
        const visited = (visit) => void (this.#worker = visit);
        const enter = async (hop) => {
            const [link, visit] = await follow("battle", hop, this.#options.WebSocket);
            visited(visit);
            return [link, visit, this.#options.contentCache];
        };
        const battle = await Battle.join(enter, assigned.battle, new Trail(this.#tether, assigned.battleId, assigned.playerId !== this.playerId));
        battle.on("moved", visited);
        return battle;
    }
    /** Joins a running battle as a spectator, if its mode allows that. */
    async watch(battleId) {
        return this.join(await this.#ask(Assigned, "WatchBattle", { battleId }));
    }
    #request(name, fields) {
        return this.#tether.request({ type: `muster.v1.${name}`, fields });
    }
    async #ask(reply, name, fields = {}) {
        return reply.fill(await this.#request(name, fields));
    }
    async #do(name, fields = {}) {
        await this.#request(name, fields);
    }
}

/**
 * The Muster client for browsers and Node.js. It needs only Login's address and
 * follows the hops to the Lobby and to battles by itself.
 */
export type { Battle, BattleEvents, BattleStats, Change, Entity } from "./battle.js";
export type { Chat, ChatLine, Conversation } from "./chat.js";
export type { Content, GameMap, MapLayer, MapObject, Properties, Table } from "./content.js";
export type { ContentCache } from "./download.js";
export { MusterError, type Code } from "./error.js";
export type { SessionEvents } from "./events.js";
export type { Export } from "./export.js";
export type { Chunk, LinkStats, Socket, SocketConstructor, Visit } from "./link.js";
export { addBot, external, fromToken, guest, login, newDeviceId, password, register, zones } from "./login.js";
export { account, linkAccount, refreshToken, signOut, signOutEverywhere } from "./login.js";
export type { Account, Credential, Linkable, LoginOptions, Options, Token, Zone } from "./login.js";
export type { Queued, ReadyCheck, SearchFields } from "./match.js";
export { messageType, type Message, type MessageType } from "./message.js";
export type { ChangeKind, Traffic } from "./mirror.js";
export type { Amounts, Announcement, Mail, Order, Profile, Rating, Rewarded } from "./player.js";
export type { Board, Ranked, Ranking, RankingQuery, Score } from "./rank.js";
export type { Listing, Mode, Room, RoomLeft, RoomOptions } from "./room.js";
export type { Session } from "./session.js";
export type { Friend, Friends, Invitation, Member, Party, PartyLeft } from "./social.js";
export type { SignedIn } from "./tether.js";
export type { Assigned, Ending, Hop, Participant, Result, Standing } from "./wire.js";

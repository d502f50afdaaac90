/**
 * The Muster client for browsers and Node.js. It needs only Login's address and
 * follows the hops to the Lobby and to battles by itself.
 */
export type { Battle, BattleEvents, BattleStats, Change, Entity } from "./battle.js";
export { MusterError, type Code } from "./error.js";
export type { Chunk, LinkStats, Socket, SocketConstructor, Visit } from "./link.js";
export { guest, login, newDeviceId, password, register, zones } from "./login.js";
export type { Credential, LoginOptions, Options } from "./login.js";
export { messageType, type Message, type MessageType } from "./message.js";
export type { ChangeKind, Traffic } from "./mirror.js";
export type { Session, SessionEvents } from "./session.js";
export type {
  Assigned,
  Ending,
  Hop,
  Member,
  Mode,
  Participant,
  Profile,
  Result,
  Room,
  Standing,
  Zone,
} from "./wire.js";

/** The messages of proto/muster/v1, and how their omitted zero values are filled in. */
import { messageType, type MessageType } from "./message.js";
import type { Schema } from "./schema.js";

/** Leads to the next door. */
export interface Hop {
  nodeId: string;
  /** HOST:PORT of the TCP door. */
  publicAddr: string;
  websocketUrl: string;
  /** Opens that door once, for a short time. */
  pass: string;
}

/** A group of nodes with characters of its own. */
export interface Zone {
  name: string;
  /** Whether a login can succeed now. */
  open: boolean;
  players: number;
  capacity: number;
}

/** What is saved of a player. */
export interface Profile {
  playerId: string;
  name: string;
  played: number;
  won: number;
  /** The last 10, newest first. */
  results: Result[];
}

export interface Mode {
  name: string;
  /** The size of each team. */
  teams: number[];
  /** An engine instance shown by Pixel Streaming. Reached through a room. */
  streamed: boolean;
}

export interface Room {
  roomId: string;
  mode: string;
  hostId: string;
  members: Member[];
  capacity: number;
  revision: number;
}

export interface Member {
  playerId: string;
  name: string;
}

/** Sends a player to a battle. */
export interface Assigned {
  battleId: string;
  playerId: string;
  mode: string;
  battle: Hop;
  /** For a streamed mode, the page to open instead of joining. */
  streamUrl: string;
}

export interface Participant {
  playerId: string;
  name: string;
  /** Counts from 0. */
  team: number;
}

export interface Joined {
  battleId: string;
  mode: string;
  playerId: string;
  tickRate: number;
  roster: Participant[];
  classes: string[];
  schemas: Schema[];
  input: number;
  spectator: boolean;
}

export interface Result {
  battleId: string;
  mode: string;
  /** Best first. */
  standings: Standing[];
  /** The ids of the players who won; empty for a draw. */
  winners: string[];
  ending: Ending;
  endedUnixMs: number;
}

export interface Standing extends Participant {
  score: number;
  /** Counts from 1. Players who tie share a rank. */
  rank: number;
}

export type Ending = "unspecified" | "finished" | "abandoned" | "fault" | "shutdown";

/** Declares one of our messages. deepen returns the fields that need more than a zero value. */
function own<T extends object>(name: string, zero: T, deepen?: (m: T) => Partial<T>): MessageType<T> {
  const flat = messageType(`muster.v1.${name}`, zero);
  return {
    name: flat.name,
    fill(fields) {
      const m = flat.fill(fields);
      return { ...m, ...deepen?.(m) };
    },
  };
}

function each<T extends object>(type: MessageType<T>, list: T[]): T[] {
  return list.map((m) => type.fill(m));
}

const Hop = own<Hop>("Hop", { nodeId: "", publicAddr: "", websocketUrl: "", pass: "" });
const Zone = own<Zone>("Zone", { name: "", open: false, players: 0, capacity: 0 });
const Mode = own<Mode>("Mode", { name: "", teams: [], streamed: false });
const Member = own<Member>("Member", { playerId: "", name: "" });
const Participant = own<Participant>("Participant", { ...Member.fill(), team: 0 });
const Standing = own<Standing>("Standing", { ...Participant.fill(), score: 0, rank: 0 });

export const Zones = own<{ zones: Zone[] }>("Zones", { zones: [] }, (m) => ({ zones: each(Zone, m.zones) }));
export const Modes = own<{ modes: Mode[] }>("Modes", { modes: [] }, (m) => ({ modes: each(Mode, m.modes) }));

export const SignedIn = own("SignedIn", { playerId: "", sessionId: "", lobby: Hop.fill() }, (m) => ({
  lobby: Hop.fill(m.lobby),
}));

export const Result = own<Result>(
  "Result",
  { battleId: "", mode: "", standings: [], winners: [], ending: "unspecified", endedUnixMs: 0 },
  (m) => ({
    standings: each(Standing, m.standings),
    ending: String(m.ending).replace(/^ENDING_/, "").toLowerCase() as Ending,
    endedUnixMs: Number(m.endedUnixMs),
  }),
);

export const Profile = own<Profile>("Profile", { playerId: "", name: "", played: 0, won: 0, results: [] }, (m) => ({
  results: each(Result, m.results),
}));

export const Room = own<Room>(
  "Room",
  { roomId: "", mode: "", hostId: "", members: [], capacity: 0, revision: 0 },
  (m) => ({ members: each(Member, m.members) }),
);

export const Assigned = own<Assigned>(
  "Assigned",
  { battleId: "", playerId: "", mode: "", battle: Hop.fill(), streamUrl: "" },
  (m) => ({ battle: Hop.fill(m.battle) }),
);

export const QueueFailed = own("QueueFailed", { ticketId: "", error: {} });

export const Joined = own<Joined>(
  "Joined",
  { battleId: "", mode: "", playerId: "", tickRate: 0, roster: [], classes: [], schemas: [], input: 0, spectator: false },
  (m) => ({ roster: each(Participant, m.roster) }),
);

export const Arrived = own("Arrived", { participant: Participant.fill() }, (m) => ({
  participant: Participant.fill(m.participant),
}));

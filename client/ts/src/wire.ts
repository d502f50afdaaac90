/** The messages of proto/muster/v1, and how their omitted zero values are filled in. */
import type { Offer } from "./download.js";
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

/** Sends a player to a battle. */
export interface Assigned {
  battleId: string;
  playerId: string;
  mode: string;
  battle: Hop;
  /** For a streamed mode, the page to open instead of joining. */
  streamUrl: string;
  /** The battle is on a dedicated server: take battle.publicAddr and battle.pass there instead of joining. */
  dedicated: boolean;
}

export interface Participant {
  playerId: string;
  name: string;
  /** Counts from 0. */
  team: number;
  /** The role that matchmaking gave the player, or empty. */
  role: string;
  /** As it was when the player was matched. Absent if a room or a trip brought it. */
  rating?: { mean: number; deviation: number };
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
  restores: number;
  content?: Offer;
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
  /** Why the cluster cut the battle short, such as "crash_loop", or empty. */
  reason: string;
}

export interface Standing extends Participant {
  score: number;
  /** Counts from 1. Players who tie share a rank. */
  rank: number;
}

export type Ending = "unspecified" | "finished" | "abandoned" | "fault" | "shutdown" | "lost";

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

export const Hop = own<Hop>("Hop", { nodeId: "", publicAddr: "", websocketUrl: "", pass: "" });

const rated = ({ rating }: Participant) => (rating ? { rating: Object.assign({ mean: 0, deviation: 0 }, rating) } : {});
const Participant = own<Participant>("Participant", { playerId: "", name: "", team: 0, role: "" }, rated);
const Standing = own<Standing>("Standing", { ...Participant.fill(), score: 0, rank: 0 }, rated);

export const SignedIn = own("SignedIn", { playerId: "", sessionId: "", lobby: Hop.fill() }, (m) => ({
  lobby: Hop.fill(m.lobby),
}));

export const Result = own<Result>(
  "Result",
  { battleId: "", mode: "", standings: [], winners: [], ending: "unspecified", endedUnixMs: 0, reason: "" },
  (m) => ({
    standings: each(Standing, m.standings),
    ending: String(m.ending).replace(/^ENDING_/, "").toLowerCase() as Ending,
    endedUnixMs: Number(m.endedUnixMs),
  }),
);

export const Assigned = own<Assigned>(
  "Assigned",
  { battleId: "", playerId: "", mode: "", battle: Hop.fill(), streamUrl: "", dedicated: false },
  (m) => ({ battle: Hop.fill(m.battle) }),
);

export const Joined = own<Joined>(
  "Joined",
  { battleId: "", mode: "", playerId: "", tickRate: 0, roster: [], classes: [], schemas: [], input: 0, spectator: false, restores: 0 },
  (m) => ({ roster: each(Participant, m.roster) }),
);

export const Arrived = own("Arrived", { participant: Participant.fill() }, (m) => ({
  participant: Participant.fill(m.participant),
}));

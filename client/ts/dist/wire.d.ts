/** The messages of proto/muster/v1, and how their omitted zero values are filled in. */
import { type MessageType } from "./message.js";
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
export declare const Zones: MessageType<{
    zones: Zone[];
}>;
export declare const Modes: MessageType<{
    modes: Mode[];
}>;
export declare const SignedIn: MessageType<{
    playerId: string;
    sessionId: string;
    lobby: Hop;
}>;
export declare const Result: MessageType<Result>;
export declare const Profile: MessageType<Profile>;
export declare const Room: MessageType<Room>;
export declare const Assigned: MessageType<Assigned>;
export declare const QueueFailed: MessageType<{
    ticketId: string;
    error: {};
}>;
export declare const Joined: MessageType<Joined>;
export declare const Arrived: MessageType<{
    participant: Participant;
}>;

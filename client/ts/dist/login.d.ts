import { type ContentCache } from "./download.js";
import { type SocketConstructor } from "./link.js";
import { Session } from "./session.js";
export interface Options {
    /** For a runtime without a global WebSocket, such as Node.js 20 with the package ws. */
    WebSocket?: SocketConstructor;
}
export interface LoginOptions extends Options {
    /** By default the Login node's own zone. */
    zone?: string;
    /** How long a session that has lost its Lobby tries to sign in again: by default a minute, and 0 for not at all. */
    reloginMs?: number;
    /** The client's build number, which login.min_build may refuse. */
    build?: number;
    contentCache?: ContentCache;
}
/** A group of nodes with characters of its own. */
export interface Zone {
    name: string;
    /** A full zone takes only those who are in it already, and one under maintenance only its allow-list. */
    state: "open" | "full" | "maintenance" | "offline";
    players: number;
    capacity: number;
    /** During maintenance, what the operator tells players. */
    message: string;
}
/** Stands for the account on this device. Keep it in place of a password, and sign in with fromToken. */
export interface Token {
    token: string;
    expiresUnixMs: number;
}
export interface Account {
    accountId: string;
    name: string;
    createdUnixMs: number;
    /** How it signs in: "guest", "password", or a provider's name. */
    methods: string[];
    /** Where it has a character. */
    zones: string[];
}
/** Made by register or external. */
export type Linkable = {
    password: {
        name: string;
        password: string;
        register: boolean;
    };
} | {
    external: {
        provider: string;
        proof: string;
    };
};
/** Made by guest, password, register, external or fromToken. */
export type Credential = Linkable | {
    guest: {
        deviceId: string;
        name: string;
    };
} | {
    token: string;
};
/** Signs in with a secret that the device keeps. The name is read when the player is created. */
export declare function guest(deviceId: string, name?: string): Credential;
/** Signs in to an existing account. */
export declare function password(name: string, password: string): Credential;
/** Creates an account and signs in to it. */
export declare function register(name: string, password: string): Linkable;
/** Signs in with a proof that the game's identity provider of that name accepts. The first time creates the account. */
export declare function external(provider: string, proof: string): Linkable;
/** Signs in with an earlier session's token. */
export declare function fromToken(token: string): Credential;
/** Makes up a guest's secret. Keep it: it is the only key to that player. */
export declare function newDeviceId(): string;
/** Lists the zones. address is as for login. */
export declare function zones(address: string, options?: Options): Promise<Zone[]>;
/**
 * Has Login send one of the game's bots to a mode's queue, or to a room. address is as for
 * login. A browser may ask only the Login that served its page.
 */
export declare function addBot(address: string, mode: string, options?: {
    roomId?: string | undefined;
}): Promise<void>;
/**
 * Signs in and follows the hop to a Lobby. address is Login's HTTP port: a
 * ws:// or http:// URL, or HOST:PORT. A page that Login serves passes location.origin.
 */
export declare function login(address: string, credential: Credential, options?: LoginOptions): Promise<Session>;
/** Returns a token's account. Like the functions below it asks Login, and needs no session. */
export declare function account(address: string, token: string, options?: Options): Promise<Account>;
/** Lets the account also sign in with credential. It rejects with "name_taken" if another has that, and is safe to repeat. */
export declare function linkAccount(address: string, token: string, credential: Linkable, options?: Options): Promise<Account>;
/** Returns a token with a full lifetime again. Each sign-in does so too. */
export declare function refreshToken(address: string, token: string, options?: Options): Promise<Token>;
/** Revokes the token, with all that it was refreshed from or into. An open session is the caller's to close. */
export declare function signOut(address: string, token: string, options?: Options): Promise<void>;
/** Revokes all of the account's tokens and ends its sessions. */
export declare function signOutEverywhere(address: string, token: string, options?: Options): Promise<void>;

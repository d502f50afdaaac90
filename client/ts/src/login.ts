import { obtain, type ContentCache, type Offer } from "./download.js";
import { fromWire, MusterError, type WireError } from "./error.js";
import { follow } from "./hop.js";
import { Link, type SocketConstructor, type Visit } from "./link.js";
import { Session } from "./session.js";
import type { Entry, SignedIn } from "./tether.js";
import { astray } from "./trail.js";
import { SignedIn as Answer } from "./wire.js";

/** A first login is repeated this often if its Lobby goes just as the client comes. */
const hopRetries = 2;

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
export type Linkable =
  | { password: { name: string; password: string; register: boolean } }
  | { external: { provider: string; proof: string } };

/** Made by guest, password, register, external or fromToken. */
export type Credential = Linkable | { guest: { deviceId: string; name: string } } | { token: string };

/** Signs in with a secret that the device keeps. The name is read when the player is created. */
export function guest(deviceId: string, name = ""): Credential {
  return { guest: { deviceId, name } };
}

/** Signs in to an existing account. */
export function password(name: string, password: string): Credential {
  return { password: { name, password, register: false } };
}

/** Creates an account and signs in to it. */
export function register(name: string, password: string): Linkable {
  return { password: { name, password, register: true } };
}

/** Signs in with a proof that the game's identity provider of that name accepts. The first time creates the account. */
export function external(provider: string, proof: string): Linkable {
  return { external: { provider, proof } };
}

/** Signs in with an earlier session's token. */
export function fromToken(token: string): Credential {
  return { token };
}

/** Makes up a guest's secret. Keep it: it is the only key to that player. */
export function newDeviceId(): string {
  // Unlike randomUUID, this also works on a page served over plain HTTP.
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (b) => b.toString(16).padStart(2, "0")).join("");
}

/** Lists the zones. address is as for login. */
export async function zones(address: string, options: Options = {}): Promise<Zone[]> {
  const [answer] = await askLogin(address, "ListZones", {}, options);
  const { zones = [] } = (answer ?? {}) as { zones?: Partial<Zone>[] };
  return zones.map((zone) => {
    const state = String(zone.state).replace("ZONE_STATE_", "").toLowerCase() as Zone["state"];
    return { name: "", players: 0, capacity: 0, message: "", ...zone, state };
  });
}

/**
 * Has Login send one of the game's bots to a mode's queue, or to a room. address is as for
 * login. A browser may ask only the Login that served its page.
 */
export async function addBot(address: string, mode: string, options: { roomId?: string | undefined } = {}): Promise<void> {
  const url = new URL("bots", socketUrl(address).href.replace(/^ws/, "http"));
  const body = JSON.stringify({ mode, room_id: options.roomId });
  const response = await fetch(url, { method: "POST", body }).catch(() => {
    throw new MusterError("unavailable", `Login cannot be reached at ${url.host}`);
  });
  if (response.ok) return;
  const proxied = { code: "unavailable", message: `${url.host} would not add a bot (HTTP ${response.status})` };
  throw fromWire((await response.json().catch(() => proxied)) as WireError);
}

/**
 * Signs in and follows the hop to a Lobby. address is Login's HTTP port: a
 * ws:// or http:// URL, or HOST:PORT. A page that Login serves passes location.origin.
 */
export async function login(address: string, credential: Credential, options: LoginOptions = {}): Promise<Session> {
  const entry = await enter(address, { zone: options.zone, ...credential }, options, hopRetries);
  const entrance = {
    patienceMs: options.reloginMs ?? 60_000,
    enter: (lost: SignedIn) => enter(address, successor(lost), options, 0),
    probe: () => zones(address, options),
  };
  return new Session(entry, entrance, options);
}

async function enter(address: string, request: object, options: LoginOptions, retries: number): Promise<Entry> {
  const [answer, login] = await askLogin(address, "SignIn", { ...request, build: options.build }, options);
  const { playerId, sessionId, lobby: hop } = Answer.fill(answer);
  const { battleId = "", token, content: offer } = answer as { battleId?: string; token?: object; content?: Offer };
  const signedIn = { playerId, sessionId, battleId, token: toToken(token) };
  const content = await obtain(offer, options.contentCache);
  try {
    const [link, lobby] = await follow("lobby", hop, options.WebSocket);
    return { signedIn, content, link, login, lobby };
  } catch (error) {
    // A download may have outlasted the pass.
    if (retries === 0 || !(astray(error) || (error as MusterError).code === "pass_expired")) throw error;
    // The first failure names the node.
    return enter(address, successor(signedIn), options, retries - 1).catch(() => Promise.reject(error as MusterError));
  }
}

function successor({ playerId, sessionId, token }: SignedIn): object {
  return { zone: playerId.split("@")[1], token: token.token, afterSession: sessionId };
}

/** Returns a token's account. Like the functions below it asks Login, and needs no session. */
export async function account(address: string, token: string, options: Options = {}): Promise<Account> {
  const [answer] = await askLogin(address, "GetAccount", { token }, options);
  return toAccount(answer);
}

/** Lets the account also sign in with credential. It rejects with "name_taken" if another has that, and is safe to repeat. */
export async function linkAccount(
  address: string,
  token: string,
  credential: Linkable,
  options: Options = {},
): Promise<Account> {
  if (!("password" in credential || "external" in credential)) {
    throw new MusterError("invalid", "only a credential from register or external can be linked");
  }
  const [answer] = await askLogin(address, "LinkAccount", { ...credential, token }, options);
  return toAccount(answer);
}

/** Returns a token with a full lifetime again. Each sign-in does so too. */
export async function refreshToken(address: string, token: string, options: Options = {}): Promise<Token> {
  const [answer] = await askLogin(address, "RefreshToken", { token }, options);
  return toToken(answer);
}

/** Revokes the token, with all that it was refreshed from or into. An open session is the caller's to close. */
export async function signOut(address: string, token: string, options: Options = {}): Promise<void> {
  await askLogin(address, "SignOut", { token }, options);
}

/** Revokes all of the account's tokens and ends its sessions. */
export async function signOutEverywhere(address: string, token: string, options: Options = {}): Promise<void> {
  await askLogin(address, "SignOut", { token, everywhere: true }, options);
}

function toToken(fields?: object): Token {
  const { token = "", expiresUnixMs = 0 } = (fields ?? {}) as Partial<Token>;
  return { token, expiresUnixMs: Number(expiresUnixMs) };
}

function toAccount(fields?: object): Account {
  const { accountId = "", name = "", createdUnixMs = 0, methods = [], zones = [] } = (fields ?? {}) as Partial<Account>;
  return { accountId, name, createdUnixMs: Number(createdUnixMs), methods, zones };
}

async function askLogin(
  address: string,
  name: string,
  fields: object,
  options: Options,
): Promise<[object | undefined, Visit]> {
  const url = socketUrl(address);
  const unreachable = `cannot reach Login at ${url.href}; check the address and that the cluster is running`;
  const link = await Link.open(url.href, "", unreachable, options.WebSocket);
  try {
    const answer = await link.request({ type: `muster.v1.${name}`, fields });
    return [answer, { role: "login", nodeId: link.nodeId, address: url.host, url: url.href }];
  } finally {
    link.close();
  }
}

function socketUrl(address: string): URL {
  try {
    const url = new URL(address.includes("://") ? address.replace(/^http/, "ws") : `ws://${address}`);
    if (url.pathname === "/") url.pathname = "/ws";
    return url;
  } catch {
    throw new MusterError("invalid", `${JSON.stringify(address)} is neither a URL nor HOST:PORT`);
  }
}

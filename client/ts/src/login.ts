import { MusterError } from "./error.js";
import { follow } from "./hop.js";
import { Link, type SocketConstructor, type Visit } from "./link.js";
import { Session } from "./session.js";
import { SignedIn, Zones, type Zone } from "./wire.js";

export interface Options {
  /** For a runtime without a global WebSocket, such as Node.js 20 with the package ws. */
  WebSocket?: SocketConstructor;
}

export interface LoginOptions extends Options {
  /** By default the Login node's own zone. */
  zone?: string;
}

/** Made by guest, password or register. */
export type Credential =
  | { guest: { deviceId: string; name: string } }
  | { password: { name: string; password: string; register: boolean } };

/** Signs in with a secret that the device keeps. The name is read when the player is created. */
export function guest(deviceId: string, name = ""): Credential {
  return { guest: { deviceId, name } };
}

/** Signs in to an existing account. */
export function password(name: string, password: string): Credential {
  return { password: { name, password, register: false } };
}

/** Creates an account and signs in to it. */
export function register(name: string, password: string): Credential {
  return { password: { name, password, register: true } };
}

/** Makes up a guest's secret. Keep it: it is the only key to that player. */
export function newDeviceId(): string {
  // Unlike randomUUID, this also works on a page served over plain HTTP.
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (b) => b.toString(16).padStart(2, "0")).join("");
}

/** Lists the zones. address is as for login. */
export async function zones(address: string, options: Options = {}): Promise<Zone[]> {
  const [answer] = await askLogin(address, "ListZones", {}, options);
  return Zones.fill(answer).zones;
}

/**
 * Signs in and follows the hop to a Lobby. address is Login's HTTP port: a
 * ws:// or http:// URL, or HOST:PORT. A page that Login serves passes location.origin.
 */
export async function login(address: string, credential: Credential, options: LoginOptions = {}): Promise<Session> {
  const [answer, first] = await askLogin(address, "SignIn", { zone: options.zone, ...credential }, options);
  const { playerId, sessionId, lobby } = SignedIn.fill(answer);
  const [link, second] = await follow("lobby", lobby, options.WebSocket);
  return new Session(link, playerId, sessionId, [first, second], options.WebSocket);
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

import { type SocketConstructor } from "./link.js";
import { Session } from "./session.js";
import { type Zone } from "./wire.js";
export interface Options {
    /** For a runtime without a global WebSocket, such as Node.js 20 with the package ws. */
    WebSocket?: SocketConstructor;
}
export interface LoginOptions extends Options {
    /** By default the Login node's own zone. */
    zone?: string;
}
/** Made by guest, password or register. */
export type Credential = {
    guest: {
        deviceId: string;
        name: string;
    };
} | {
    password: {
        name: string;
        password: string;
        register: boolean;
    };
};
/** Signs in with a secret that the device keeps. The name is read when the player is created. */
export declare function guest(deviceId: string, name?: string): Credential;
/** Signs in to an existing account. */
export declare function password(name: string, password: string): Credential;
/** Creates an account and signs in to it. */
export declare function register(name: string, password: string): Credential;
/** Makes up a guest's secret. Keep it: it is the only key to that player. */
export declare function newDeviceId(): string;
/** Lists the zones. address is as for login. */
export declare function zones(address: string, options?: Options): Promise<Zone[]>;
/**
 * Signs in and follows the hop to a Lobby. address is Login's HTTP port: a
 * ws:// or http:// URL, or HOST:PORT. A page that Login serves passes location.origin.
 */
export declare function login(address: string, credential: Credential, options?: LoginOptions): Promise<Session>;

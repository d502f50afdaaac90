/** Estimates the round trip and the server's clock from Pings. Times are in milliseconds. */
export declare class Timing {
    #private;
    /** Smoothed; 0 before the first Pong. */
    rttMs: number;
    /** A Ping's token is the time at which it left. */
    token(): string;
    observe({ token, clockUs }: {
        token?: string;
        clockUs?: string;
    }): void;
    /** Trusts the reading with the shortest round trip, which had the least room for uneven delay. */
    serverTime(): number;
}

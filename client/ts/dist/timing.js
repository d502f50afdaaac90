const readingsKept = 8;
/** Estimates the round trip and the server's clock from Pings. Times are in milliseconds. */
export class Timing {
    /** Smoothed; 0 before the first Pong. */
    rttMs = 0;
    #readings = [];
    /** A Ping's token is the time at which it left. */
    token() {
        return String(Math.floor(performance.now() * 1000));
    }
    observe({ token, clockUs }) {
        const now = performance.now();
        const roundTrip = now - Number(token) / 1000;
        if (!(roundTrip >= 0))
            return;
        this.rttMs = this.rttMs ? this.rttMs + (roundTrip - this.rttMs) / 4 : roundTrip;
        if (!clockUs)
            return;
        this.#readings.push({ offset: Number(clockUs) / 1000 - (now - roundTrip / 2), roundTrip });
        if (this.#readings.length > readingsKept)
            this.#readings.shift();
    }
    /** Trusts the reading with the shortest round trip, which had the least room for uneven delay. */
    serverTime() {
        if (this.#readings.length === 0)
            return Date.now();
        return performance.now() + this.#readings.reduce((best, r) => (r.roundTrip <= best.roundTrip ? r : best)).offset;
    }
}

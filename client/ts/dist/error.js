/** Why a request failed or a link closed. Match on code and reason; show message. */
export class MusterError extends Error {
    code;
    reason;
    retryAfterMs;
    name = "MusterError";
    constructor(code, message, 
    /** With the code "rejected", the game's own name for the refusal, such as "too_far". */
    reason = "", 
    /** If not zero, trying again is useless before this time has passed. */
    retryAfterMs = 0) {
        super(message || reason || code);
        this.code = code;
        this.reason = reason;
        this.retryAfterMs = retryAfterMs;
    }
}
export function fromWire({ code = "unspecified", message = "", reason, retryAfterMs = "0" } = {}) {
    return new MusterError(String(code).replace(/^CODE_/, "").toLowerCase(), message, reason, Number(retryAfterMs));
}
export function toWire(error) {
    return { code: `CODE_${error.code.toUpperCase()}`, message: error.message };
}

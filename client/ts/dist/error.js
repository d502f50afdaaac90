/** Why a request failed or a link closed. Match on code and reason; show message. */
export class MusterError extends Error {
    code;
    reason;
    name = "MusterError";
    constructor(code, message, 
    /** With the code "rejected", the game's own name for the refusal, such as "too_far". */
    reason = "") {
        super(message || reason || code);
        this.code = code;
        this.reason = reason;
    }
}
export function fromWire({ code = "unspecified", message = "", reason } = {}) {
    return new MusterError(String(code).replace(/^CODE_/, "").toLowerCase(), message, reason);
}
export function toWire(error) {
    return { code: `CODE_${error.code.toUpperCase()}`, message: error.message };
}

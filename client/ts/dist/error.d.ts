/** A Code of error.proto, in lower case and without its prefix. A newer server may add more. */
export type Code = "unspecified" | "internal" | "invalid" | "rejected" | "not_found" | "unknown_message" | "forbidden" | "conflict" | "unavailable" | "outcome_unknown" | "full" | "too_large" | "rate_limited" | "wrong_password" | "name_taken" | "pass_invalid" | "pass_expired" | "pass_used" | "left" | "connection_lost" | "bad_frame" | "version_mismatch" | "timed_out" | "too_slow" | "replaced" | "finished" | "shutting_down" | "resume_failed" | "mailbox_full" | "call_cycle" | "panic";
/** Why a request failed or a link closed. Match on code and reason; show message. */
export declare class MusterError extends Error {
    readonly code: Code;
    /** With the code "rejected", the game's own name for the refusal, such as "too_far". */
    readonly reason: string;
    readonly name = "MusterError";
    constructor(code: Code, message: string, 
    /** With the code "rejected", the game's own name for the refusal, such as "too_far". */
    reason?: string);
}
export interface WireError {
    code?: string | number;
    message?: string;
    reason?: string;
}
export declare function fromWire({ code, message, reason }?: WireError): MusterError;
export declare function toWire(error: MusterError): WireError;

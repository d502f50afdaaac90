/** A Code of error.proto, in lower case and without its prefix. A newer server may add more. */
export type Code =
  | "unspecified"
  | "internal"
  | "invalid"
  | "rejected"
  | "not_found"
  | "unknown_message"
  | "forbidden"
  | "conflict"
  | "unavailable"
  | "outcome_unknown"
  | "full"
  | "too_large"
  | "rate_limited"
  | "insufficient_funds"
  | "wrong_password"
  | "name_taken"
  | "pass_invalid"
  | "pass_expired"
  | "pass_used"
  | "token_invalid"
  | "banned"
  | "maintenance"
  | "left"
  | "connection_lost"
  | "bad_frame"
  | "version_mismatch"
  | "timed_out"
  | "too_slow"
  | "replaced"
  | "finished"
  | "shutting_down"
  | "resume_failed"
  | "kicked"
  | "deleted"
  | "mailbox_full"
  | "call_cycle"
  | "panic";

/** Why a request failed or a link closed. Match on code and reason; show message. */
export class MusterError extends Error {
  override readonly name = "MusterError";

  constructor(
    readonly code: Code,
    message: string,
    /** With the code "rejected", the game's own name for the refusal, such as "too_far". */
    readonly reason = "",
    /** If not zero, trying again is useless before this time has passed. */
    readonly retryAfterMs = 0,
  ) {
    super(message || reason || code);
  }
}

export interface WireError {
  code?: string | number;
  message?: string;
  reason?: string;
  retryAfterMs?: string;
}

export function fromWire({ code = "unspecified", message = "", reason, retryAfterMs = "0" }: WireError = {}): MusterError {
  return new MusterError(String(code).replace(/^CODE_/, "").toLowerCase() as Code, message, reason, Number(retryAfterMs));
}

export function toWire(error: MusterError): WireError {
  return { code: `CODE_${error.code.toUpperCase()}`, message: error.message };
}

export const version = 1;
export const subprotocol = "muster.v1.json";
export const maxFrameBytes = 64 * 1024;
/** The highest key of the game's unreliable frames. Channels have the keys above. */
export const maxKey = 63;
export function isReliable(frame) {
    return !frame.key && Boolean(frame.request ?? frame.response ?? frame.event ?? frame.delta ?? frame.chunk ?? frame.credit);
}
export function toBase64(data) {
    return btoa(Array.from(data, (byte) => String.fromCharCode(byte)).join(""));
}
export function fromBase64(text = "") {
    return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

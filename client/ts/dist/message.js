/**
 * Declares a game's message by its full name and the zero value of each field.
 * Fields are in lowerCamelCase; 64-bit integers and enums are strings.
 * Only the top level is filled in.
 *
 *     const Move = messageType("arena.v1.Move", { x: 0, y: 0 });
 */
export function messageType(name, zero) {
    return { name, fill: (fields) => ({ ...zero, ...fields }) };
}
export function pack({ type, fields }) {
    return { ...fields, "@type": `/${type}` };
}
export function unpack({ "@type": url, ...fields }) {
    return { type: url.slice(url.lastIndexOf("/") + 1), fields };
}

/** A protobuf message as it travels: its fields in protobuf's JSON form, zero values omitted. */
export interface Message {
  /** The full name, such as "arena.v1.Move". */
  readonly type: string;
  readonly fields: object;
}

/** Ties a protobuf message's name to its TypeScript shape. */
export interface MessageType<T> {
  readonly name: string;
  /** Returns the fields with the omitted zero values filled in. */
  fill(fields?: object): T;
}

/**
 * Declares a game's message by its full name and the zero value of each field.
 * Fields are in lowerCamelCase; 64-bit integers and enums are strings.
 * Only the top level is filled in.
 *
 *     const Move = messageType("arena.v1.Move", { x: 0, y: 0 });
 */
export function messageType<T extends object>(name: string, zero: T): MessageType<T> {
  return { name, fill: (fields) => ({ ...zero, ...fields }) };
}

/** A google.protobuf.Any in JSON. */
export interface Any {
  "@type": string;
}

export function pack({ type, fields }: Message): Any {
  return { ...fields, "@type": `/${type}` };
}

export function unpack({ "@type": url, ...fields }: Any): Message {
  return { type: url.slice(url.lastIndexOf("/") + 1), fields };
}

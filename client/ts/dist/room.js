import { failure, flag, list, nested, number, shape, text } from "./shape.js";
import { Member } from "./social.js";
const Mode = shape("Mode", { name: text, teams: list(number), streamed: flag, dedicated: flag });
const Listing = shape("Listing", {
    roomId: text,
    mode: text,
    title: text,
    host: nested(Member),
    members: number,
    capacity: number,
    locked: flag,
});
export const Room = shape("Room", {
    roomId: text,
    mode: text,
    title: text,
    hostId: text,
    members: list(nested(Member)),
    ready: list(text),
    capacity: number,
    listed: flag,
    locked: flag,
    revision: number,
});
export const Modes = shape("Modes", { modes: list(nested(Mode)) });
export const Rooms = shape("Rooms", { rooms: list(nested(Listing)) });
export const RoomLeft = shape("RoomLeft", { roomId: text, reason: failure });

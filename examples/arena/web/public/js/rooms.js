import { addBots } from "./bots.js";
import { button, byId, fill, input, make, onClick, onSubmit, setText, showError, words } from "./dom.js";
import { toast } from "./toast.js";
const listEveryMs = 5000;
const invitationMs = 60_000;
export class Rooms {
    #session;
    #people;
    #changed;
    #streamed = [];
    /** The room that starts by itself once its bot is ready. */
    #autoStart;
    #listed = "";
    constructor(session, people, changed) {
        this.#session = session;
        this.#people = people;
        this.#changed = changed;
        const timer = setInterval(() => {
            // A failure is not worth a word, since nobody asked.
            if (!document.hidden && byId("rooms").offsetParent)
                this.list().catch(() => undefined);
        }, listEveryMs);
        session.on("close", () => clearInterval(timer));
        session.on("room", () => this.#update());
        session.on("roomLeft", ({ reason }) => (showError(reason.message), this.#update()));
        session.on("invitation", ({ from, roomId, mode }) => {
            if (roomId)
                toast(roomId, [words(from.name), ` invites you to a room for ${mode}.`], { actions: { Join: () => this.#join(roomId) }, ms: invitationMs });
        });
        onClick("refresh-rooms", () => this.list());
        onClick("start-room", () => session.startRoom());
        onClick("room-ready", () => session.setReady(!session.room?.ready.includes(session.playerId)));
        onClick("leave-room", () => session.leaveRoom().finally(() => this.#update()));
        onSubmit("join-form", () => this.#join(input("join-room-id").value.trim(), input("join-password").value));
    }
    setModes(modes) {
        this.#streamed = modes.filter((mode) => mode.streamed).map((mode) => mode.name);
    }
    async open(mode) {
        await this.#session.openRoom(mode, { title: input("new-title").value, password: input("new-password").value, listed: input("new-listed").checked });
        this.#update();
    }
    /** Uses a room, since in the queue someone else could get the bot. */
    async duelBot() {
        const room = await this.#session.openRoom("duel");
        this.#autoStart = room.roomId;
        this.#update();
        await addBots(1, room.mode, room.roomId).catch((error) => this.#byHand(error));
    }
    async list() {
        const rooms = await this.#session.rooms();
        // Drawing the same rows again would take the focus from them.
        if (this.#listed !== (this.#listed = JSON.stringify(rooms)))
            fill("rooms", rooms.map((room) => this.#listing(room)));
    }
    async #join(roomId, password = "") {
        await this.#session.joinRoom(roomId, password);
        this.#update();
    }
    #listing(room) {
        const askPassword = () => {
            input("join-room-id").value = room.roomId;
            input("join-password").focus();
        };
        return make("li", "", make("span", "grow", make("b", "", words(room.title || room.host.name)), make("span", "small", ` ${room.mode}`)), make("span", "small", `${room.members} of ${room.capacity}`), room.locked ? button("Password…", askPassword, "compact") : button("Join", () => this.#join(room.roomId), "compact"));
    }
    #byHand(error) {
        showError(error);
        this.#autoStart = undefined;
        this.#update();
    }
    #update() {
        const { room } = this.#session;
        if (room)
            this.#draw(room);
        this.#changed();
    }
    #draw(room) {
        const { playerId } = this.#session;
        const free = room.capacity - room.members.length;
        const streamed = this.#streamed.includes(room.mode);
        const hosting = room.hostId === playerId;
        const automatic = this.#autoStart === room.roomId;
        const allReady = room.members.every((m) => m.playerId === room.hostId || room.ready.includes(m.playerId));
        const ready = room.ready.includes(playerId);
        setText("room-mode", room.mode);
        setText("room-title", room.title);
        setText("room-id", room.roomId);
        setText("room-kind", `${room.listed ? "It is listed" : "It is not listed"}${room.locked ? ", and has a password" : ""}. Click a friend to invite it.`);
        setText("room-note", automatic ? "Calling a bot…" : hosting ? (allReady ? "" : "Waiting until all are ready…") : ready ? "Waiting for the host to start…" : "");
        setText("room-ready", ready ? "Not ready" : "Ready");
        fill("room-members", Array.from({ length: room.capacity }, (_, i) => this.#place(room, i)));
        byId("start-room").hidden = !hosting || automatic;
        byId("room-ready").hidden = hosting;
        byId("room-add-bot").hidden = streamed || free < 1;
        byId("room-fill").hidden = streamed || free < 2;
        onClick("room-add-bot", () => addBots(1, room.mode, room.roomId));
        onClick("room-fill", () => addBots(free, room.mode, room.roomId));
        if (automatic && free === 0 && allReady) {
            this.#autoStart = undefined;
            this.#session.startRoom().catch((error) => this.#byHand(error));
        }
    }
    #place(room, i) {
        const member = room.members[i];
        if (!member)
            return make("li", "empty", "Empty");
        const state = member.playerId === room.hostId ? "host" : room.ready.includes(member.playerId) ? "ready" : "not ready";
        return make("li", "member", this.#people.name(member), make("span", state === "ready" ? "small won" : "small", state));
    }
}

/** The wallet with its ledger, and the game's own shop. */
import { newDeviceId } from "/sdk/index.js";
import { attempt, button, byId, fill, make, onClick, setText, words } from "./dom.js";
import { amounts, date } from "./format.js";
import { Buy, ClaimBonus, GetShop, Locker, Shop, Wear } from "./messages.js";
const ordersAtOnce = 20;
export class Store {
    #session;
    #paints = [];
    #locker = Locker.fill();
    /** Part of each order's id, so that to press Buy again after a lost answer is the same order. */
    #visit = newDeviceId();
    constructor(session) {
        this.#session = session;
        session.onEvent(Locker, (locker) => this.#draw(locker));
        session.on("profile", (profile) => {
            this.showWallet(profile);
            if (!byId("shop").hidden)
                attempt(this.load());
        });
        onClick("bonus", () => session.call(ClaimBonus));
    }
    /** Of the paint that is worn. */
    get colour() {
        return this.#paints.find((paint) => paint.name === this.#locker.worn)?.colour;
    }
    async loadShop() {
        const { paints, locker } = await this.#session.call(GetShop, {}, Shop);
        this.#paints = paints;
        this.#draw(Locker.fill(locker));
    }
    /** Reads the newest lines of the ledger, or adds those before a number. */
    async load(before = 0) {
        const orders = await this.#session.orders({ before, limit: ordersAtOnce });
        const last = orders.at(-1)?.number ?? 0;
        if (!before)
            fill("ledger", []);
        byId("ledger").append(...orders.map(ledgerRow));
        byId("older-orders").hidden = last <= 1;
        onClick("older-orders", () => this.load(last));
    }
    showWallet({ wallet }) {
        setText("coins", (wallet.coins ?? 0).toLocaleString());
        const balances = Object.entries({ coins: 0, ...wallet });
        fill("wallet", balances.map(([currency, amount]) => make("div", "", make("dt", "", currency), make("dd", "", amount.toLocaleString()))));
    }
    #draw(locker) {
        this.#locker = locker;
        setText("streak", locker.streak);
        fill("paints", this.#paints.map((paint) => this.#offer(paint)));
    }
    #offer({ name, colour, price }) {
        const session = this.#session;
        const worn = this.#locker.worn === name;
        const buy = async () => this.#draw(await session.call(Buy, { orderId: `${this.#visit}-${name}`, paint: name }, Locker));
        const wear = async () => this.#draw(await session.call(Wear, { paint: worn ? "" : name }, Locker));
        const action = this.#locker.paints.includes(name) ? button(worn ? "Take off" : "Wear", wear) : button(`${price} coins`, buy, "primary");
        const swatch = make("i", "swatch");
        swatch.style.color = colour;
        return Object.assign(make("li", worn ? "worn" : "", swatch, make("b", "", name), action), { id: `paint-${name}` });
    }
}
function ledgerRow({ reason, change, unixMs }) {
    const spent = Object.values(change).some((amount) => amount < 0);
    return make("li", "", words(reason, "grow"), make("span", "small wide", date(unixMs)), make("span", `amount ${spent ? "lost" : "won"}`, amounts(change)));
}

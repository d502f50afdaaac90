/** The messages of arena.proto and shop.proto, which explain them, and the numbers that the page shares with the rules. */
import { messageType } from "/sdk/index.js";
export const fighterRadius = 0.5;
export const maxHealth = 3;
export const maxAmmo = 20;
export const dashRange = 3.5;
export const walkSpeed = 7;
export const Scoreboard = messageType("arena.v1.Scoreboard", {
    running: false,
    secondsLeft: 0,
    scores: [],
    decidedBy: "",
});
export const Fighter = messageType("arena.v1.Fighter", {
    x: 0,
    y: 0,
    team: 0,
    aim: 0,
    health: 0,
    ammo: 0,
    shieldedUntilMs: 0,
    nextDashMs: 0,
    /** The page's own: a shot is on its way to the server. */
    firing: false,
});
export const Bullet = messageType("arena.v1.Bullet", { x: 0, y: 0, speedX: 0, speedY: 0, firedMs: 0, range: 0, team: 0 });
export const Pickup = messageType("arena.v1.Pickup", { x: 0, y: 0, ammo: 0, health: 0 });
export const Step = messageType("arena.v1.Step", { x: 0, y: 0, aim: 0 });
export const Dash = messageType("arena.v1.Dash", { x: 0, y: 0 });
export const Shoot = messageType("arena.v1.Shoot", { aim: 0 });
export const Hit = messageType("arena.v1.Hit", { x: 0, y: 0, shooter: "", victim: "", fatal: false });
export const Locker = messageType("arena.v1.Locker", { paints: [], worn: "", streak: 0 });
export const GetShop = messageType("arena.v1.GetShop", {});
export const Shop = messageType("arena.v1.Shop", { paints: [], locker: {} });
export const Buy = messageType("arena.v1.Buy", { orderId: "", paint: "" });
export const Wear = messageType("arena.v1.Wear", { paint: "" });
export const ClaimBonus = messageType("arena.v1.ClaimBonus", {});

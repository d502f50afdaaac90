import type { Battle, Entity } from "/sdk/index.js";
import type { Field } from "./level.js";
import { fighterRadius, maxHealth, type Bullet, type Fighter, type Pickup, type Point } from "./messages.js";
import { burstMs, type Burst, type Scene } from "./timeline.js";

const colours = { friend: "#3fd8f0", enemy: "#ff6b5e", ammo: "#ffd257", health: "#62e69a", light: "#e9eefb", dark: "#0a0e19" };
const turn = 2 * Math.PI;
/** Metres of canvas round the field. */
const margin = 0.15;

const bursts = {
  wall: { sparks: 5, reach: 0.6, life: 0.4 },
  hit: { sparks: 9, reach: 1.4, life: 0.6 },
  down: { sparks: 22, reach: 2.8, life: 1 },
  dash: { sparks: 0, reach: 1.1, life: 0.5 },
};

/** Draws scenes. Its drawing units are the field's metres. */
export class Painter {
  readonly #pen: CanvasRenderingContext2D;
  readonly #battle: Battle;
  readonly #team: number;
  /** CSS pixels a metre, and where in the canvas the field begins. */
  #view = { scale: 1, x: 0, y: 0 };

  constructor(
    readonly canvas: HTMLCanvasElement,
    battle: Battle,
    /** The colour of the player's own fighter, if it is not the team's. */
    readonly paint?: string,
  ) {
    const pen = canvas.getContext("2d");
    if (!pen) throw new Error("this browser cannot draw on a canvas");
    pen.resetTransform();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    this.#pen = pen;
    this.#battle = battle;
    this.#team = battle.roster.find((p) => p.playerId === battle.playerId)?.team ?? 0;
  }

  /** Converts a point in the window. */
  toField({ x, y }: Point): Point {
    const box = this.canvas.getBoundingClientRect();
    const view = this.#view;
    return { x: (x - box.left - view.x) / view.scale, y: (y - box.top - view.y) / view.scale };
  }

  /** aim is the player's own, which is shown without delay. pain, from 0 to 1, reddens the field. */
  draw(field: Field, scene: Scene, aim: number, pain: number): void {
    this.#fit(field);
    this.#floor(field);
    for (const pickup of scene.pickups) this.#pickup(pickup, scene.ms);
    this.#walls(field);
    for (const bullet of scene.bullets) this.#bullet(bullet, scene.ms);
    for (const fighter of scene.fighters) if (fighter.state.health > 0) this.#fighter(fighter, scene.ms, aim);
    for (const burst of scene.bursts) this.#burst(burst, scene.ms);
    if (pain > 0) {
      this.#pen.globalAlpha = 0.2 * pain;
      this.#box(0, 0, field.width, field.height, 0.4, colours.enemy);
      this.#pen.globalAlpha = 1;
    }
  }

  #fit(field: Field): void {
    const { canvas } = this;
    const { clientWidth, clientHeight } = canvas;
    const ratio = devicePixelRatio;
    const [width, height] = [Math.round(clientWidth * ratio), Math.round(clientHeight * ratio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const scale = Math.min(clientWidth / (field.width + 2 * margin), clientHeight / (field.height + 2 * margin));
    const x = (clientWidth - field.width * scale) / 2;
    const y = (clientHeight - field.height * scale) / 2;
    this.#view = { scale, x, y };
    this.#pen.resetTransform();
    this.#pen.clearRect(0, 0, width, height);
    this.#pen.setTransform(scale * ratio, 0, 0, scale * ratio, x * ratio, y * ratio);
    this.#pen.lineCap = "round";
  }

  #floor({ width, height }: Field): void {
    const pen = this.#pen;
    this.#box(-margin, -margin, width + 2 * margin, height + 2 * margin, 0.5, "#34436a");
    this.#box(0, 0, width, height, 0.4, "#111829");
    this.#box(0, 0, 5, height, 0.4, `${this.#colour(0)}12`);
    this.#box(width - 5, 0, 5, height, 0.4, `${this.#colour(1)}12`);
    pen.fillStyle = "#ffffff09";
    for (let x = 1; x < width; x++) pen.fillRect(x - 0.02, 0, 0.04, height);
    for (let y = 1; y < height; y++) pen.fillRect(0, y - 0.02, width, 0.04);
    this.#ring({ x: width / 2, y: height / 2 }, 2.5, 0.08, "#ffffff14");
  }

  #walls({ walls }: Field): void {
    for (const w of walls) this.#box(w.x + 0.12, w.y + 0.28, w.width, w.height, 0, "#080b14");
    const lip = 0.1;
    for (const w of walls) this.#box(w.x, w.y, w.width, lip + 0.02, 0, "#7f93c9");
    // Each face runs on over the lip of a wall below it, so that the two look like one.
    this.#pen.beginPath();
    for (const w of walls) this.#pen.rect(w.x, w.y + lip, w.width, w.height + 0.02);
    this.#pen.fillStyle = "#46578a";
    this.#pen.fill();
  }

  #pickup(pickup: Pickup, ms: number): void {
    const { x } = pickup;
    const y = pickup.y + 0.06 * Math.sin(ms / 260 + x);
    const colour = pickup.health > 0 ? colours.health : colours.ammo;
    this.#glow({ x, y }, 1.1, colour);
    this.#box(x - 0.36, y - 0.36, 0.72, 0.72, 0.14, colour);
    if (pickup.health > 0) {
      this.#box(x - 0.23, y - 0.07, 0.46, 0.14, 0, colours.dark);
      this.#box(x - 0.07, y - 0.23, 0.14, 0.46, 0, colours.dark);
    } else {
      for (const dx of [-0.17, 0, 0.17]) this.#box(x + dx - 0.05, y - 0.2, 0.1, 0.4, 0.05, colours.dark);
    }
  }

  #bullet(bullet: Bullet, ms: number): void {
    const seconds = (ms - bullet.firedMs) / 1000;
    const ago = (time: number) => {
      const t = Math.max(0, seconds - time);
      return { x: bullet.x + bullet.speedX * t, y: bullet.y + bullet.speedY * t };
    };
    const colour = this.#colour(bullet.team);
    this.#line(ago(0.09), ago(0), 0.14, `${colour}44`);
    this.#line(ago(0.03), ago(0), 0.26, colour);
    this.#line(ago(0.015), ago(0), 0.13, "#ffffff");
  }

  #fighter({ owner, state }: Entity<Fighter>, ms: number, ownAim: number): void {
    const pen = this.#pen;
    const mine = owner === this.#battle.playerId;
    const aim = mine ? ownAim : state.aim;
    const ahead = (distance: number) => ({ x: state.x + Math.cos(aim) * distance, y: state.y + Math.sin(aim) * distance });
    const colour = this.#colour(state.team);

    this.#glow(state, mine ? 1.8 : 1.2, colour);
    if (mine) for (let d = 1.4; d < 3.6; d += 0.5) this.#disc(ahead(d), 0.045, "#ffffff55");
    if (state.firing) this.#glow(ahead(0.95), 0.8, colours.ammo);
    this.#line(state, ahead(0.78), 0.24, colours.light);
    this.#disc(state, fighterRadius, mine ? (this.paint ?? colour) : colour);
    this.#disc(state, 0.22, mine ? colours.light : "#0a0e1999");
    if (mine) this.#ring(state, fighterRadius - 0.03, 0.07, colours.light);
    if (ms < state.shieldedUntilMs) this.#ring(state, 0.85 + 0.04 * Math.sin(ms / 70), 0.07, "#ffffffaa");

    // Near the top edge the label goes underneath.
    const y = state.y + (state.y < 1.7 ? 1.45 : -1.05);
    for (let i = 0; i < maxHealth; i++) {
      this.#box(state.x + (i - maxHealth / 2) * 0.4 + 0.03, y, 0.34, 0.13, 0.05, i < state.health ? colours.health : "#ffffff26");
    }
    // Text is drawn in pixels, since browsers round tiny font sizes.
    const { scale } = this.#view;
    pen.save();
    pen.translate(state.x, y - 0.17);
    pen.scale(1 / scale, 1 / scale);
    pen.font = `600 12px ${getComputedStyle(this.canvas).fontFamily}`;
    pen.textAlign = "center";
    pen.fillStyle = mine ? colours.light : colour;
    pen.fillText(this.#battle.roster.find((p) => p.playerId === owner)?.name ?? "", 0, 0, 140);
    pen.restore();
  }

  #burst(burst: Burst, ms: number): void {
    const { sparks, reach, life } = bursts[burst.kind];
    const age = (ms - burst.ms) / (burstMs * life);
    if (age >= 1) return;
    const radius = reach * (1 - (1 - age) ** 3);
    const colour = this.#colour(burst.team);
    this.#pen.globalAlpha = 1 - age;
    if (burst.kind !== "wall") this.#ring(burst, radius * 0.8, 0.1, colour);
    for (let i = 0; i < sparks; i++) {
      const angle = burst.ms + i * 2.4; // the golden angle scatters them evenly
      const far = radius * (0.55 + ((i * 0.37) % 0.45));
      const along = (d: number) => ({ x: burst.x + Math.cos(angle) * d, y: burst.y + Math.sin(angle) * d });
      this.#line(along(far * 0.75), along(far), 0.09, i % 3 ? colour : colours.light);
    }
    this.#pen.globalAlpha = 1;
  }

  #colour(team: number): string {
    return team === this.#team ? colours.friend : colours.enemy;
  }

  #glow(at: Point, radius: number, colour: string): void {
    const glow = this.#pen.createRadialGradient(at.x, at.y, 0, at.x, at.y, radius);
    glow.addColorStop(0, `${colour}50`);
    glow.addColorStop(1, `${colour}00`);
    this.#disc(at, radius, glow);
  }

  #disc({ x, y }: Point, radius: number, fill: string | CanvasGradient): void {
    this.#pen.beginPath();
    this.#pen.arc(x, y, radius, 0, turn);
    this.#pen.fillStyle = fill;
    this.#pen.fill();
  }

  #box(x: number, y: number, width: number, height: number, corner: number, fill: string): void {
    this.#pen.beginPath();
    this.#pen.roundRect(x, y, width, height, corner);
    this.#pen.fillStyle = fill;
    this.#pen.fill();
  }

  #ring({ x, y }: Point, radius: number, width: number, colour: string): void {
    this.#pen.beginPath();
    this.#pen.arc(x, y, radius, 0, turn);
    this.#stroke(width, colour);
  }

  #line(from: Point, to: Point, width: number, colour: string): void {
    this.#pen.beginPath();
    this.#pen.moveTo(from.x, from.y);
    this.#pen.lineTo(to.x, to.y);
    this.#stroke(width, colour);
  }

  #stroke(width: number, colour: string): void {
    this.#pen.lineWidth = width;
    this.#pen.strokeStyle = colour;
    this.#pen.stroke();
  }
}

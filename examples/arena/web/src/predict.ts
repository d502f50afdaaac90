/** The page's guess at what the server makes of an input. It repeats the moves of fighter.go, and none of its checks. */
import type { Message } from "/sdk/index.js";
import type { Field } from "./level.js";
import { Dash, fighterRadius, Shoot, Step, walkSpeed, type Fighter, type Point } from "./messages.js";

export function replay(field: Field, tickMs: number, fighter: Fighter, { type, fields }: Message): void {
  if (fighter.health === 0) return;
  if (type === Step.name) {
    stride(field, tickMs, fighter, Step.fill(fields));
  } else if (type === Dash.name) {
    move(field, fighter, Dash.fill(fields), 1);
    fighter.nextDashMs = Infinity;
  } else if (type === Shoot.name) {
    fighter.ammo = Math.max(0, fighter.ammo - 1);
    fighter.firing = true;
  }
}

/** Walks for one tick. */
export function stride(field: Field, tickMs: number, fighter: Fighter, way: Point): void {
  if (fighter.health > 0) move(field, fighter, way, (walkSpeed * tickMs) / 1000);
}

function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

/** Slides along the walls that it touches. */
function move(field: Field, fighter: Fighter, way: Point, length: number): void {
  let x = fighter.x + way.x * length;
  let y = fighter.y + way.y * length;
  for (const wall of field.walls) {
    const touchX = clamp(x, wall.x, wall.x + wall.width);
    const touchY = clamp(y, wall.y, wall.y + wall.height);
    const gap = Math.hypot(x - touchX, y - touchY);
    if (gap === 0 || gap >= fighterRadius) continue;
    x = touchX + ((x - touchX) * fighterRadius) / gap;
    y = touchY + ((y - touchY) * fighterRadius) / gap;
  }
  fighter.x = clamp(x, fighterRadius, field.width - fighterRadius);
  fighter.y = clamp(y, fighterRadius, field.height - fighterRadius);
}

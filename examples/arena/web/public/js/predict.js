import { Dash, fighterRadius, Shoot, Step, walkSpeed } from "./messages.js";
export function replay(field, tickMs, fighter, { type, fields }) {
    if (fighter.health === 0)
        return;
    if (type === Step.name) {
        stride(field, tickMs, fighter, Step.fill(fields));
    }
    else if (type === Dash.name) {
        move(field, fighter, Dash.fill(fields), 1);
        fighter.nextDashMs = Infinity;
    }
    else if (type === Shoot.name) {
        fighter.ammo = Math.max(0, fighter.ammo - 1);
        fighter.firing = true;
    }
}
/** Walks for one tick. */
export function stride(field, tickMs, fighter, way) {
    if (fighter.health > 0)
        move(field, fighter, way, (walkSpeed * tickMs) / 1000);
}
function clamp(value, low, high) {
    return Math.min(Math.max(value, low), high);
}
/** Slides along the walls that it touches. */
function move(field, fighter, way, length) {
    let x = fighter.x + way.x * length;
    let y = fighter.y + way.y * length;
    for (const wall of field.walls) {
        const touchX = clamp(x, wall.x, wall.x + wall.width);
        const touchY = clamp(y, wall.y, wall.y + wall.height);
        const gap = Math.hypot(x - touchX, y - touchY);
        if (gap === 0 || gap >= fighterRadius)
            continue;
        x = touchX + ((x - touchX) * fighterRadius) / gap;
        y = touchY + ((y - touchY) * fighterRadius) / gap;
    }
    fighter.x = clamp(x, fighterRadius, field.width - fighterRadius);
    fighter.y = clamp(y, fighterRadius, field.height - fighterRadius);
}

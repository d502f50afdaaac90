import { fieldMap, weapons } from "./data.gen.js";
export function fieldOf(content) {
    const { width, height, tile_width: across, tile_height: down, layers } = content.map(fieldMap);
    const objects = layers.find((layer) => layer.name === "walls")?.objects ?? [];
    return { width, height, walls: objects.map((o) => ({ x: o.x / across, y: o.y / down, width: o.width / across, height: o.height / down })) };
}
/** A little longer than the weapon needs, so that jitter does not get a shot refused. */
export function shotIntervalMs(content) {
    return (content.rows(weapons)[0]?.interval_ms ?? 0) + 50;
}

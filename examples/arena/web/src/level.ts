/** What the page makes of the game's data, as level.go does for the rules. */
import type { Content } from "/sdk/index.js";
import { fieldMap, weapons } from "./data.gen.js";

/** A rectangle from its top left corner, in metres. */
export interface Wall {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Field {
  width: number;
  height: number;
  walls: Wall[];
}

export function fieldOf(content: Content): Field {
  const { width, height, tile_width: across, tile_height: down, layers } = content.map(fieldMap);
  const objects = layers.find((layer) => layer.name === "walls")?.objects ?? [];
  return { width, height, walls: objects.map((o) => ({ x: o.x / across, y: o.y / down, width: o.width / across, height: o.height / down })) };
}

/** A little longer than the weapon needs, so that jitter does not get a shot refused. */
export function shotIntervalMs(content: Content): number {
  return (content.rows(weapons)[0]?.interval_ms ?? 0) + 50;
}

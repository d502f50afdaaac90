// Bundles the page into a folder for `web_root`:
//
//   node examples/epic-frontend/build.mjs FOLDER

import { copyFile } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [folder] = process.argv.slice(2);
if (!folder) throw new Error("usage: node build.mjs FOLDER");

const here = path.dirname(fileURLToPath(import.meta.url));
await build({ entryPoints: [path.join(here, "page.js")], outdir: folder, bundle: true, minify: true, format: "esm" });
await copyFile(path.join(here, "index.html"), path.join(folder, "index.html"));

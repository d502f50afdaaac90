// Downloads from a server of its own that misbehaves.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { obtain } from "../dist/download.js";
import { sha256 } from "../dist/sha256.js";

const digestOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
for (const size of [...Array(200).keys(), 100_000]) {
  const bytes = Uint8Array.from({ length: size + 1 }, (_, i) => i * 131 + size).subarray(1);
  assert.equal(sha256(bytes), digestOf(bytes), `of ${size} bytes`);
}

/** A bundle of this format whose file "f" holds one byte. */
const bundle = (byte, format = 1) => Uint8Array.of(8, format, 18, 8, 8, 3, 18, 1, 102, 26, 1, byte);

let answers = [];
const server = createServer((_, response) => {
  const answer = answers.shift() ?? 500;
  if (typeof answer === "number") response.writeHead(answer);
  response.end(typeof answer === "number" ? "" : answer);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const offer = (packed) => ({ digest: digestOf(packed), size: packed.length, url: `http://127.0.0.1:${server.address().port}/` });

answers = [404, bundle(9), new Uint8Array(5000), bundle(1)];
const [content, same] = await Promise.all([obtain(offer(bundle(1))), obtain(offer(bundle(1)))]);
assert.deepEqual([content.file("f"), content.file("g"), answers], [Uint8Array.of(1), undefined, []]);
assert.equal(same, content);
assert.throws(() => content.rows({ table: "f" }), { code: "not_found" });

answers = Array(5).fill(bundle(9));
await assert.rejects(obtain(offer(bundle(2))), { code: "unavailable", message: /not what the server named/ });

// A failure is not remembered, a good copy in the cache saves the download, and a bad one is replaced.
const kept = new Map([[digestOf(bundle(2)), bundle(2)], [digestOf(bundle(3)), bundle(9)]]);
const cache = { get: async (digest) => kept.get(digest), put: async (digest, packed) => void kept.set(digest, packed) };
answers = [bundle(3)];
assert.deepEqual((await obtain(offer(bundle(2)), cache)).file("f"), Uint8Array.of(2));
assert.deepEqual((await obtain(offer(bundle(3)), cache)).file("f"), Uint8Array.of(3));
assert.deepEqual(kept.get(digestOf(bundle(3))), bundle(3));

answers = [bundle(4), bundle(5, 2)];
const full = () => Promise.reject(new Error("the disk is full"));
assert.deepEqual((await obtain(offer(bundle(4)), { get: full, put: full })).file("f"), Uint8Array.of(4));
await assert.rejects(obtain(offer(bundle(5, 2))), { code: "version_mismatch" });
await assert.rejects(obtain({ digest: "../x" }), { code: "bad_frame" });
server.close();
server.closeAllConnections();

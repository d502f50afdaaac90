/** SHA-256 of FIPS 180-4. crypto.subtle is missing on a page that is served over plain HTTP. */
const primes = [];
for (let n = 2; primes.length < 64; n++)
    if (primes.every((p) => n % p !== 0))
        primes.push(n);
/** The first 32 bits of the fraction. */
const bits = (root) => (root - Math.floor(root)) * 2 ** 32;
const rounds = Int32Array.from(primes, (p) => bits(Math.cbrt(p)));
const rotate = (x, by) => (x >>> by) | (x << (32 - by));
function absorb(state, blocks) {
    const view = new DataView(blocks.buffer, blocks.byteOffset, blocks.length);
    const words = new Int32Array(64);
    const word = (i) => words[i] ?? 0;
    for (let at = 0; at < blocks.length; at += 64) {
        let [a, b, c, d, e, f, g, h] = state;
        for (let i = 0; i < 64; i++) {
            if (i < 16)
                words[i] = view.getInt32(at + 4 * i);
            else {
                const x = word(i - 15);
                const y = word(i - 2);
                words[i] = word(i - 16) + (rotate(x, 7) ^ rotate(x, 18) ^ (x >>> 3)) + word(i - 7) + (rotate(y, 17) ^ rotate(y, 19) ^ (y >>> 10));
            }
            const first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + (rounds[i] ?? 0) + word(i);
            const second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
            h = g;
            g = f;
            f = e;
            e = (d + first) | 0;
            d = c;
            c = b;
            b = a;
            a = (first + second) | 0;
        }
        const before = state;
        state = [a, b, c, d, e, f, g, h].map((v, i) => (v + (before[i] ?? 0)) | 0);
    }
    return state;
}
/** In lower-case hex. */
export function sha256(data) {
    const whole = data.length - (data.length % 64);
    const tail = new Uint8Array(data.length - whole < 56 ? 64 : 128);
    tail.set(data.subarray(whole));
    tail[data.length - whole] = 0x80;
    new DataView(tail.buffer).setBigUint64(tail.length - 8, BigInt(data.length) * 8n);
    const start = primes.slice(0, 8).map((p) => bits(Math.sqrt(p)) | 0);
    const state = absorb(absorb(start, data.subarray(0, whole)), tail);
    return state.map((v) => (v >>> 0).toString(16).padStart(8, "0")).join("");
}

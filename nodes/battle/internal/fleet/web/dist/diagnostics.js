// Measures the stream, for the panel and for the worker's metrics.
import { element, make, toggle } from "./dom.js";
const measureMs = 1000;
/** The worker is told every this many measurements. */
const reportEvery = 5;
export class Diagnostics {
    connection;
    worker;
    last;
    measured = 0;
    constructor(connection) {
        this.connection = connection;
        toggle("diagnostics");
        setInterval(() => void this.measure(), measureMs);
        this.show({});
    }
    async measure() {
        const connection = this.connection();
        const peer = connection?.peer;
        if (peer?.connectionState !== "connected") {
            this.last = undefined;
            this.show({}, peer?.connectionState);
            return;
        }
        const report = await peer.getStats();
        let video;
        let pair;
        report.forEach((stats) => {
            if (stats.type === "inbound-rtp" && stats.kind === "video")
                video = stats;
            if (stats.type === "candidate-pair" && stats.nominated && stats.state === "succeeded")
                pair = stats;
        });
        const figures = { width: video?.frameWidth, height: video?.frameHeight, rtt: pair?.currentRoundTripTime };
        if (video && video.id === this.last?.id && video.timestamp > this.last.timestamp) {
            const [now, before] = [video, this.last];
            const gain = (key) => Math.max(0, (now[key] ?? 0) - (before[key] ?? 0));
            const seconds = (now.timestamp - before.timestamp) / 1000;
            figures.bitrate = (8 * gain("bytesReceived")) / seconds;
            figures.fps = gain("framesDecoded") / seconds;
            figures.loss = gain("packetsLost") / Math.max(1, gain("packetsLost") + gain("packetsReceived"));
            if (this.measured++ % reportEvery === 0)
                connection?.signal({ type: "muster.stats", ...figures });
        }
        this.last = video;
        const local = report.get(pair?.localCandidateId ?? "");
        this.show(figures, local?.candidateType === "relay" ? "connected, relayed" : "connected");
    }
    show(f, state) {
        const amount = (n, scale, digits, unit) => (n === undefined ? n : `${(n * scale).toFixed(digits)} ${unit}`);
        const rows = {
            Worker: this.worker,
            Connection: state,
            Bitrate: amount(f.bitrate, 1e-6, 2, "Mbit/s"),
            Resolution: f.width && f.height ? `${f.width} × ${f.height}` : undefined,
            "Frame rate": amount(f.fps, 1, 0, "fps"),
            "Round trip": amount(f.rtt, 1000, 0, "ms"),
            Loss: amount(f.loss, 100, 1, "%"),
        };
        element("figures", HTMLElement).replaceChildren(...Object.entries(rows).flatMap(([name, value]) => [make("dt", name), make("dd", value ?? "–")]));
    }
}

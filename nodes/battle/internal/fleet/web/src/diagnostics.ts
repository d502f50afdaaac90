// Measures the stream, for the panel and for the worker's metrics.

import type { Connection } from "./connection.js";
import { element, make, toggle } from "./dom.js";

const measureMs = 1000;
/** The worker is told every this many measurements. */
const reportEvery = 5;

/** Bits a second, pixels, frames a second, seconds, and the share of packets lost. */
type Figures = Partial<Record<"bitrate" | "width" | "height" | "fps" | "rtt" | "loss", number>>;

export class Diagnostics {
  worker?: string;
  private last?: RTCInboundRtpStreamStats;
  private measured = 0;

  constructor(private readonly connection: () => Connection | undefined) {
    toggle("diagnostics");
    setInterval(() => void this.measure(), measureMs);
    this.show({});
  }

  private async measure(): Promise<void> {
    const connection = this.connection();
    const peer = connection?.peer;
    if (peer?.connectionState !== "connected") {
      this.last = undefined;
      this.show({}, peer?.connectionState);
      return;
    }
    const report = await peer.getStats();
    let video: RTCInboundRtpStreamStats | undefined;
    let pair: RTCIceCandidatePairStats | undefined;
    report.forEach((stats: RTCInboundRtpStreamStats & RTCIceCandidatePairStats) => {
      if (stats.type === "inbound-rtp" && stats.kind === "video") video = stats;
      if (stats.type === "candidate-pair" && stats.nominated && stats.state === "succeeded") pair = stats;
    });
    const figures: Figures = { width: video?.frameWidth, height: video?.frameHeight, rtt: pair?.currentRoundTripTime };
    if (video && video.id === this.last?.id && video.timestamp > this.last.timestamp) {
      const [now, before] = [video, this.last];
      const gain = (key: "bytesReceived" | "framesDecoded" | "packetsLost" | "packetsReceived") => Math.max(0, (now[key] ?? 0) - (before[key] ?? 0));
      const seconds = (now.timestamp - before.timestamp) / 1000;
      figures.bitrate = (8 * gain("bytesReceived")) / seconds;
      figures.fps = gain("framesDecoded") / seconds;
      figures.loss = gain("packetsLost") / Math.max(1, gain("packetsLost") + gain("packetsReceived"));
      if (this.measured++ % reportEvery === 0) connection?.signal({ type: "muster.stats", ...figures });
    }
    this.last = video;
    const local = report.get(pair?.localCandidateId ?? "") as { candidateType?: string } | undefined;
    this.show(figures, local?.candidateType === "relay" ? "connected, relayed" : "connected");
  }

  private show(f: Figures, state?: string): void {
    const amount = (n: number | undefined, scale: number, digits: number, unit: string) => (n === undefined ? n : `${(n * scale).toFixed(digits)} ${unit}`);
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

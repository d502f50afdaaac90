// One signalling socket and the peer connection that it sets up.

/** Why a connection closed. */
export interface Closure {
  /** The server's name for it, such as "pass_expired", or "connection_lost" or "no_media". */
  code: string;
  message: string;
  /** False when dialling again could help. */
  final: boolean;
}

/** What the worker says of the room, at each change. */
export interface Room {
  worker: string;
  /** The page is to make the offer. */
  offer: boolean;
  values: Record<string, string>;
  you: number;
  /** The host comes first. */
  seats: { seat: number; connected: boolean; input: boolean }[];
  /** False for strangers who came without a pass. */
  hosted: boolean;
  capacity: number;
  invitation?: string;
  endsInMs?: number;
  idleInMs?: number;
}

export interface Listener {
  room(room: Room): void;
  /** The instance is up and has offered its stream. */
  offered(): void;
  media(stream: MediaStream): void;
  /** Input gets through from now on. */
  inputOpen(): void;
  /** A Response message from the application. */
  response(text: string): void;
  /** Comes once, and nothing follows it. */
  closed(why: Closure): void;
}

type Signal =
  | { type: "config"; peerConnectionOptions: RTCConfiguration }
  | { type: "streamerList"; ids: string[] }
  | { type: "subscribeFailed"; message: string }
  | { type: "offer" | "answer"; sdp: string }
  | ({ type: "muster.room" } & Room)
  | { type: "iceCandidate"; candidate: RTCIceCandidateInit };

const goingAway = 1001;
const responseId = 1;
const askAgainMs = 1000;
const mediaTimeoutMs = 20_000;
/** Input is dropped while this many bytes of it are still unsent. */
const maxUnsent = 1 << 20;

export class Connection {
  private readonly socket: WebSocket;
  private readonly stream = new MediaStream();
  peer?: RTCPeerConnection;
  private channel?: RTCDataChannel;
  private mediaTimer?: number;
  private mustOffer = false;
  private closed = false;

  constructor(
    private readonly url: URL,
    private readonly listener: Listener,
  ) {
    this.socket = new WebSocket(url);
    this.socket.onopen = () => {
      this.signal({ type: "muster.hello" });
      this.signal({ type: "listStreamers" });
    };
    this.socket.onmessage = (e: MessageEvent<string>) => {
      this.handle(JSON.parse(e.data) as Signal).catch((error: unknown) => {
        this.close({ code: "no_media", message: `this browser cannot play the stream (${String(error)})`, final: true });
      });
    };
    this.socket.onclose = (e) => {
      const [, code = "connection_lost", message = "the server cannot be reached"] = /^(\w+): (.*)$/s.exec(e.reason) ?? [];
      this.close({ code, message, final: e.code === goingAway });
    };
  }

  /** Sends a data channel message, if the channel is open. */
  send(bytes: number[]): void {
    if (this.channel?.readyState === "open" && this.channel.bufferedAmount < maxUnsent) {
      this.channel.send(Uint8Array.from(bytes));
    }
  }

  /** Sends a message to the worker, if the socket is open. */
  signal(message: object): void {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  private async handle(message: Signal): Promise<void> {
    switch (message.type) {
      case "config":
        this.peer ??= this.createPeer(message.peerConnectionOptions);
        await this.offer();
        break;
      case "muster.room":
        this.listener.room(message);
        this.mustOffer = message.offer;
        await this.offer();
        break;
      case "streamerList":
        this.choose(message.ids);
        break;
      case "subscribeFailed":
        this.close({ code: "full", message: message.message, final: true });
        break;
      case "answer":
        await this.peer?.setRemoteDescription({ type: "answer", sdp: message.sdp });
        break;
      case "offer":
        if (this.peer?.connectionState === "new") this.awaitMedia();
        await this.peer?.setRemoteDescription({ type: "offer", sdp: message.sdp });
        await this.peer?.setLocalDescription();
        this.signal({ type: "answer", sdp: this.peer?.localDescription?.sdp });
        break;
      case "iceCandidate":
        // Another candidate may still work.
        await this.peer?.addIceCandidate(message.candidate).catch(console.warn);
        break;
    }
  }

  /** Only a viewer without a pass is ever shown no streamer, or several. */
  private choose(ids: string[]): void {
    const streamerId = ids.find((id) => id === this.url.searchParams.get("StreamerId")) ?? ids[0];
    if (streamerId) this.signal({ type: "subscribe", streamerId });
    else setTimeout(() => this.signal({ type: "listStreamers" }), askAgainMs);
  }

  /** Makes the one offer, once it is both asked for and possible. */
  private async offer(): Promise<void> {
    const peer = this.peer;
    if (!this.mustOffer || !peer || this.channel) return;
    this.awaitMedia();
    for (const kind of ["video", "audio"]) peer.addTransceiver(kind, { direction: "recvonly" });
    this.adopt(peer.createDataChannel("cirrus"));
    await peer.setLocalDescription();
    this.signal({ type: "offer", sdp: peer.localDescription?.sdp });
  }

  private adopt(channel: RTCDataChannel): void {
    this.channel = channel;
    channel.binaryType = "arraybuffer";
    channel.onopen = () => {
      this.listener.inputOpen();
    };
    channel.onmessage = ({ data }: MessageEvent<unknown>) => {
      if (data instanceof ArrayBuffer && new Uint8Array(data)[0] === responseId) {
        this.listener.response(new TextDecoder("utf-16le").decode(data.slice(1)));
      }
    };
  }

  private awaitMedia(): void {
    this.listener.offered();
    clearTimeout(this.mediaTimer);
    this.mediaTimer = setTimeout(() => {
      this.close({ code: "no_media", message: "the video found no route here; a firewall may be blocking UDP", final: true });
    }, mediaTimeoutMs);
  }

  private createPeer(options: RTCConfiguration): RTCPeerConnection {
    const peer = new RTCPeerConnection(options);
    peer.onicecandidate = ({ candidate }) => {
      if (candidate?.candidate) this.signal({ type: "iceCandidate", candidate });
    };
    peer.ontrack = ({ track }) => {
      this.stream.addTrack(track);
      this.listener.media(this.stream);
    };
    peer.ondatachannel = ({ channel }) => {
      this.adopt(channel);
    };
    peer.onconnectionstatechange = () => {
      if (peer.connectionState === "connected") {
        clearTimeout(this.mediaTimer);
        this.signal({ type: "muster.media", connected: true });
      }
      if (peer.connectionState === "failed") {
        this.close({ code: "no_media", message: "the video connection failed; a firewall may be blocking UDP", final: false });
      }
    };
    return peer;
  }

  private close(why: Closure): void {
    if (this.closed) return;
    this.closed = true;
    clearTimeout(this.mediaTimer);
    if (why.code === "no_media") this.signal({ type: "muster.media", connected: false });
    this.socket.close();
    this.peer?.close();
    this.listener.closed(why);
  }
}

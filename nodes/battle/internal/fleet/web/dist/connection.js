// One signalling socket and the peer connection that it sets up.
const goingAway = 1001;
const responseId = 1;
const askAgainMs = 1000;
const mediaTimeoutMs = 20_000;
/** Input is dropped while this many bytes of it are still unsent. */
const maxUnsent = 1 << 20;
export class Connection {
    url;
    listener;
    socket;
    stream = new MediaStream();
    peer;
    channel;
    mediaTimer;
    mustOffer = false;
    closed = false;
    constructor(url, listener) {
        this.url = url;
        this.listener = listener;
        this.socket = new WebSocket(url);
        this.socket.onopen = () => {
            this.signal({ type: "muster.hello" });
            this.signal({ type: "listStreamers" });
        };
        this.socket.onmessage = (e) => {
            this.handle(JSON.parse(e.data)).catch((error) => {
                this.close({ code: "no_media", message: `this browser cannot play the stream (${String(error)})`, final: true });
            });
        };
        this.socket.onclose = (e) => {
            const [, code = "connection_lost", message = "the server cannot be reached"] = /^(\w+): (.*)$/s.exec(e.reason) ?? [];
            this.close({ code, message, final: e.code === goingAway });
        };
    }
    /** Sends a data channel message, if the channel is open. */
    send(bytes) {
        if (this.channel?.readyState === "open" && this.channel.bufferedAmount < maxUnsent) {
            this.channel.send(Uint8Array.from(bytes));
        }
    }
    /** Sends a message to the worker, if the socket is open. */
    signal(message) {
        if (this.socket.readyState === WebSocket.OPEN)
            this.socket.send(JSON.stringify(message));
    }
    async handle(message) {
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
                if (this.peer?.connectionState === "new")
                    this.awaitMedia();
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
    choose(ids) {
        const streamerId = ids.find((id) => id === this.url.searchParams.get("StreamerId")) ?? ids[0];
        if (streamerId)
            this.signal({ type: "subscribe", streamerId });
        else
            setTimeout(() => this.signal({ type: "listStreamers" }), askAgainMs);
    }
    /** Makes the one offer, once it is both asked for and possible. */
    async offer() {
        const peer = this.peer;
        if (!this.mustOffer || !peer || this.channel)
            return;
        this.awaitMedia();
        for (const kind of ["video", "audio"])
            peer.addTransceiver(kind, { direction: "recvonly" });
        this.adopt(peer.createDataChannel("cirrus"));
        await peer.setLocalDescription();
        this.signal({ type: "offer", sdp: peer.localDescription?.sdp });
    }
    adopt(channel) {
        this.channel = channel;
        channel.binaryType = "arraybuffer";
        channel.onopen = () => {
            this.listener.inputOpen();
        };
        channel.onmessage = ({ data }) => {
            if (data instanceof ArrayBuffer && new Uint8Array(data)[0] === responseId) {
                this.listener.response(new TextDecoder("utf-16le").decode(data.slice(1)));
            }
        };
    }
    awaitMedia() {
        this.listener.offered();
        clearTimeout(this.mediaTimer);
        this.mediaTimer = setTimeout(() => {
            this.close({ code: "no_media", message: "the video found no route here; a firewall may be blocking UDP", final: true });
        }, mediaTimeoutMs);
    }
    createPeer(options) {
        const peer = new RTCPeerConnection(options);
        peer.onicecandidate = ({ candidate }) => {
            if (candidate?.candidate)
                this.signal({ type: "iceCandidate", candidate });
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
    close(why) {
        if (this.closed)
            return;
        this.closed = true;
        clearTimeout(this.mediaTimer);
        if (why.code === "no_media")
            this.signal({ type: "muster.media", connected: false });
        this.socket.close();
        this.peer?.close();
        this.listener.closed(why);
    }
}

// Package link is the client link's protocol without its sockets: framing, codecs,
// resending, datagrams and limits. The gate and the Go SDK both use it.
//
// The client sends Hello; the server answers Welcome or closes. Reliable frames are
// numbered from 1 in each direction and kept until the peer acknowledges them, so
// that a new socket can carry on where a broken one stopped. A frame out of sequence
// ends the link. An unreliable frame goes in a datagram or rides the socket; either
// way it is never taken twice, or after a newer one of its key. Either side's last
// frame names the reason for the close.
//
// Nothing here reads a clock or starts a goroutine: "now" is the time since any
// fixed moment. Errors are *musterv1.Error.
package link

import "time"

// Version is the protocol version in Hello.
const Version = 1

// WebPath is where a door's HTTP port accepts WebSockets.
const WebPath = "/ws"

// PingPath is where it answers anyone's GET with no content, so that a client can time the way there.
const PingPath = "/ping"

// Sizes are in bytes, as encoded on the link's carrier.
const (
	// MaxHello limits a client's first frame.
	MaxHello = 4 << 10
	// MaxClientFrame limits a client's other frames.
	MaxClientFrame = 64 << 10
	// MaxServerFrame limits a server's frames.
	MaxServerFrame = 1 << 20
	// MaxDepth limits how deep messages nest inside a request, event or entity.
	MaxDepth = 32

	// FrameRate is how many frames a second a client may keep sending.
	FrameRate = 250
	// FrameBurst is how many it may send at once, as after a stall of the network.
	FrameBurst = 2000

	// MaxQueuedRequests limits the requests of one link that wait for their handler.
	MaxQueuedRequests = 2048
	// MaxQueuedBytes limits their size.
	MaxQueuedBytes = 1 << 20
	// MaxBacklog limits what a peer has yet to acknowledge. Past it, the peer is too slow.
	MaxBacklog = 4 << 20

	// MaxDatagram limits a UDP payload.
	MaxDatagram = 1200
	// MaxUnreliable limits an unreliable frame, as protobuf and before it is numbered.
	MaxUnreliable = 1150
	// MaxKey is the highest key of the game's unreliable frames. Channels have the keys above.
	MaxKey = 63
	// MaxQueuedUnreliable limits the reports, and apart from them the
	// unreliable chunks, that wait to be taken. The oldest gives way.
	MaxQueuedUnreliable = 128

	// MaxChannel is the highest custom channel.
	MaxChannel = 63
	// MaxChunk and MaxUnreliableChunk limit the data of a chunk.
	MaxChunk           = 8 << 10
	MaxUnreliableChunk = 1100
	// ChunkWindow limits the cost of the reliable chunks that the peer has yet to
	// consume, and so how many bytes of them can be ahead of game traffic.
	ChunkWindow = 32 << 10
	// MinChunkCost is what a smaller chunk counts as.
	MinChunkCost = 512
	// MaxQueuedChunks limits the cost of the reliable chunks that wait for the window.
	MaxQueuedChunks = 1 << 20
	// ClientChunkRate and ServerChunkRate are the unreliable chunks that each end may
	// send in a second. More are dropped.
	ClientChunkRate = 100
	ServerChunkRate = 500
)

const (
	// HelloTimeout is how long a new socket may take to send Hello.
	HelloTimeout = 10 * time.Second
	// Heartbeat is the time between calls of State.Beat.
	Heartbeat = 10 * time.Second
	// BattleHeartbeat replaces it where a dead socket must be noticed sooner.
	BattleHeartbeat = 3 * time.Second
	// PatientBeats is how many whole heartbeats a peer may stay silent, or leave
	// frames unacknowledged.
	PatientBeats = 3
	// Linger is how long a closed link's socket stays, so that the client can read the reason.
	Linger = 5 * time.Second
	// Grace is how long a link waits for a new socket, unless configured otherwise.
	Grace = 30 * time.Second
)

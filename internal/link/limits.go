// Package link is the client link's protocol without its sockets: framing,
// codecs, sequence numbers and limits. The gate and the Go SDK both use it.
//
// The client sends Hello; the server answers Welcome or closes. Reliable frames
// are numbered from 1 in each direction, and every frame acknowledges what its
// sender has received. A frame out of sequence ends the link. Either side's
// last frame names the reason for the close.
//
// Nothing here reads a clock or starts a goroutine. Errors are *musterv1.Error.
package link

import "time"

// Version is the protocol version in Hello.
const Version = 1

// Path is where a door's HTTP port accepts WebSockets.
const Path = "/ws"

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
	// MaxBacklog limits what waits to be written to a client. Past it, the client is too slow.
	MaxBacklog = 4 << 20
)

const (
	// HelloTimeout is how long a new socket may take to send Hello.
	HelloTimeout = 10 * time.Second
	// Heartbeat is the time between calls of State.Beat.
	Heartbeat = 10 * time.Second
	// PatientBeats is how many whole heartbeats a peer may stay silent, or leave
	// frames unacknowledged.
	PatientBeats = 3
	// Linger is how long a closed link's socket stays, so that the client can read the reason.
	Linger = 5 * time.Second
)

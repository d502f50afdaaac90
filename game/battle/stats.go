package battle

import "time"

// Traffic counts messages and the bytes of their payloads.
type Traffic struct{ Count, Bytes uint64 }

// Stats counts from the start of a battle. The maps are keyed by message name.
type Stats struct {
	// Overruns counts the ticks that ended after the next one was due.
	Overruns uint64
	// Calls came from clients. Events count once for each receiver, and Classes once
	// for each time that a client was told about an entity.
	Calls, Events, Classes map[string]Traffic
}

// Stats returns a copy of the battle's counters.
func (b *Battle) Stats() Stats {
	now := b.core().Stats()
	s := Stats{now.Overruns, map[string]Traffic{}, map[string]Traffic{}, map[string]Traffic{}}
	for name, t := range now.Received {
		s.Calls[string(name)] = Traffic(*t)
	}
	for name, t := range now.Sent {
		s.Events[string(name)] = Traffic(*t)
	}
	for _, class := range b.core().Mode().Classes {
		s.Classes[string(class.Name())] = Traffic(b.core().ClassTraffic(class))
	}
	return s
}

// LinkStats describes a player's link. In is from the client.
type LinkStats struct {
	PacketsIn, PacketsOut, BytesIn, BytesOut uint64
	// LossIn and LossOut are the shares of datagrams lost, from 0 to 1.
	LossIn, LossOut float64
	RTT             time.Duration
	// UDP says that the unreliable channel uses datagrams, and not the socket.
	UDP bool
	// Suspended says that the socket is broken and the client may still resume.
	Suspended bool
}

// LinkStats is zero for a player who is not present.
func (b *Battle) LinkStats(p PlayerID) LinkStats {
	s := b.core().Connection(string(p))
	return LinkStats{s.PacketsIn, s.PacketsOut, s.BytesIn, s.BytesOut, s.LossIn, s.LossOut, s.RTT, s.UDP, s.Suspended}
}

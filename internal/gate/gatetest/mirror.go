package gatetest

import (
	"context"
	"time"

	"github.com/muster/muster/internal/gate"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// mirror sends a link's chunks back, at a fast tick. While some do not fit, it takes no more.
func mirror(ctx context.Context, l *gate.Link) {
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	var chunks []*musterv1.Chunk
	for ; ctx.Err() == nil; <-ticker.C {
		if len(chunks) == 0 {
			chunks = l.TakeChunks(nil)
		}
		for len(chunks) > 0 && l.SendChunk(int(chunks[0].GetChannel()), chunks[0].GetData(), !chunks[0].GetUnreliable()) == nil {
			chunks = chunks[1:]
		}
	}
}

package standin

import (
	"context"
	"time"

	"github.com/pion/webrtc/v4"
	"github.com/pion/webrtc/v4/pkg/media"
)

const (
	sampleRate = 8000
	packetTime = 40 * time.Millisecond
	beepTime   = 200 * time.Millisecond
	// G.711 µ-law: silence, and a low level whose top bit is its sign.
	silent, quiet, sign = 0xff, 0x40, 0x80
)

var pcmu = webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypePCMU, ClockRate: sampleRate}

// sound sends silence, and a square wave of 500 Hz after each click.
func (p *player) sound(ctx context.Context, track *webrtc.TrackLocalStaticSample) {
	ticker := time.NewTicker(packetTime)
	defer ticker.Stop()
	samples := make([]byte, sampleRate*packetTime/time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		beeping := p.scene.beeping(time.Now())
		for i := range samples {
			if samples[i] = silent; beeping {
				samples[i] = quiet | byte(i/8%2)*sign
			}
		}
		_ = track.WriteSample(media.Sample{Data: samples, Duration: packetTime}) // like a packet lost on the way
	}
}

func (s *scene) beeping(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return now.Sub(s.clickedAt) < beepTime
}

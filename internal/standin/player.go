package standin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/rtcp"
	"github.com/pion/webrtc/v4"
	"github.com/pion/webrtc/v4/pkg/media"
)

const (
	frameTime = time.Second / 30
	// A key frame is large, so requests that come close together share one.
	keyFrameGap = 250 * time.Millisecond
	// Responses are dropped while this many bytes of them are unsent.
	maxUnsent = 1 << 20
)

var h264 = webrtc.RTPCodecCapability{
	MimeType:    webrtc.MimeTypeH264,
	ClockRate:   90000,
	SDPFmtpLine: "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f",
}

func newAPI(loopback bool, ports [2]uint16) (*webrtc.API, error) {
	var engine webrtc.MediaEngine
	var interceptors interceptor.Registry
	if err := errors.Join(
		engine.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: h264, PayloadType: 102}, webrtc.RTPCodecTypeVideo),
		engine.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: pcmu}, webrtc.RTPCodecTypeAudio),
		webrtc.ConfigureNack(&engine, &interceptors),
		webrtc.ConfigureRTCPReports(&interceptors),
	); err != nil {
		return nil, err
	}
	settings := mediaSettings(loopback)
	settings.SetLite(true)
	if err := settings.SetEphemeralUDPPortRange(ports[0], ports[1]); err != nil {
		return nil, fmt.Errorf("the media ports are %d to %d: %w", ports[0], ports[1], err)
	}
	return webrtc.NewAPI(webrtc.WithMediaEngine(&engine), webrtc.WithInterceptorRegistry(&interceptors), webrtc.WithSettingEngine(settings)), nil
}

// mediaSettings says which addresses carry media.
func mediaSettings(loopback bool) (settings webrtc.SettingEngine) {
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6})
	if loopback {
		settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
		settings.SetIPFilter(net.IP.IsLoopback)
	}
	return settings
}

// player is one peer connection.
type player struct {
	peer    *webrtc.PeerConnection
	scene   *scene
	wantKey atomic.Bool
	stop    context.CancelFunc
	running sync.WaitGroup
}

// newPlayer returns a player whose local description is complete: the answer to offer
// or, if that is empty, an offer of its own, with a data channel if input is set.
func newPlayer(ctx context.Context, api *webrtc.API, scene *scene, offer string, input bool) (*player, error) {
	peer, err := api.NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	p := &player{peer: peer, scene: scene, stop: stop}
	if err := p.negotiate(ctx, offer, input); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *player) negotiate(ctx context.Context, offer string, input bool) error {
	listen := func(channel *webrtc.DataChannel) {
		channel.OnMessage(func(m webrtc.DataChannelMessage) { p.receive(channel, m.Data) })
	}
	p.peer.OnDataChannel(listen)
	// Epic's library shows only a track that has a stream id.
	track, err := webrtc.NewTrackLocalStaticSample(h264, "video", "standin")
	if err != nil {
		return err
	}
	video, err := p.peer.AddTransceiverFromTrack(track, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly})
	if err != nil {
		return err
	}
	audio, err := webrtc.NewTrackLocalStaticSample(pcmu, "audio", "standin")
	if err != nil {
		return err
	}
	if _, err := p.peer.AddTransceiverFromTrack(audio, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly}); err != nil {
		return err
	}
	if offer == "" && input {
		channel, err := p.peer.CreateDataChannel("datachannel", nil)
		if err != nil {
			return err
		}
		listen(channel)
	}

	connected := make(chan struct{})
	markConnected := sync.OnceFunc(func() { close(connected) })
	p.peer.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		switch state {
		case webrtc.PeerConnectionStateConnected:
			markConnected()
		case webrtc.PeerConnectionStateFailed, webrtc.PeerConnectionStateClosed:
			p.stop()
		}
	})
	p.running.Go(func() { p.readFeedback(video.Sender()) })
	p.running.Go(func() {
		select {
		case <-connected:
			p.running.Go(func() { p.sound(ctx, audio) })
			p.stream(ctx, track)
		case <-ctx.Done():
		}
	})

	var local webrtc.SessionDescription
	if offer == "" {
		local, err = p.peer.CreateOffer(nil)
	} else if err = p.peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: offer}); err == nil {
		local, err = p.peer.CreateAnswer(nil)
	}
	if err != nil {
		return err
	}
	gathered := webrtc.GatheringCompletePromise(p.peer)
	if err := p.peer.SetLocalDescription(local); err != nil {
		return err
	}
	select {
	case <-gathered:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *player) receive(channel *webrtc.DataChannel, data []byte) {
	in, ok := decodeInput(data)
	if !ok {
		return
	}
	if in.kind == iFrameRequest {
		p.wantKey.Store(true)
	}
	p.scene.apply(in)
	if response := in.response(); response != nil && channel.BufferedAmount() < maxUnsent {
		_ = channel.Send(response) // It fails only once the channel has closed.
	}
}

// readFeedback also drives the interceptor that resends lost packets.
func (p *player) readFeedback(sender *webrtc.RTPSender) {
	buffer := make([]byte, 1500)
	for {
		n, _, err := sender.Read(buffer)
		if err != nil {
			return
		}
		packets, _ := rtcp.Unmarshal(buffer[:n])
		for _, packet := range packets {
			switch packet.(type) {
			case *rtcp.PictureLossIndication, *rtcp.FullIntraRequest:
				p.wantKey.Store(true)
			}
		}
	}
}

func (p *player) stream(ctx context.Context, track *webrtc.TrackLocalStaticSample) {
	ticker := time.NewTicker(frameTime)
	defer ticker.Stop()
	var (
		coder   encoder
		picture frame
		lastKey time.Time
	)
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		key := lastKey.IsZero() || now.Sub(lastKey) >= keyFrameGap && p.wantKey.Swap(false)
		if key {
			lastKey = now
		}
		p.scene.draw(&picture, now)
		// A frame that fails to go is like one lost on the way, and the browser asks for a key frame.
		_ = track.WriteSample(media.Sample{Data: coder.encode(&picture, key), Duration: now.Sub(last)})
		last = now
	}
}

func (p *player) close() {
	p.stop()
	_ = p.peer.Close()
	p.running.Wait()
}

// Package standin is a streamer that behaves like an Unreal Engine instance, for
// demonstrations and tests on a machine with no engine or GPU.
//
// It dials a signalling server, redials whenever that socket closes, and sends
// each player a small H.264 picture that reacts to every player's input. It
// answers clicks, keys, touches and UI interactions with a Response that
// describes them, and a click with a beep. With no player it draws nothing.
//
// Its ICE agent is a lite one with host candidates only: it answers the
// browser's checks and learns the browser's address from them, so it needs
// neither STUN nor mDNS.
package standin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/seat"
)

type options struct {
	url, id  string
	redial   time.Duration
	loopback bool
	dialect  seat.Dialect
	// ports are the first and last for media, or zeros.
	ports [2]uint16
}

// Run streams until ctx ends, and then returns nil. It reads these flags as an
// engine does, in any letter case, and ignores all others:
//
//	-PixelStreamingURL=ws://HOST:PORT/PATH
//	-PixelStreamingIP=HOST -PixelStreamingPort=PORT
//	-PixelStreamingID=NAME
//	-PixelStreamingWebRTCMinPort=PORT -PixelStreamingWebRTCMaxPort=PORT
//	-PixelStreamingSignalingReconnectInterval=SECONDS
//	-EngineVersion=4.27
//	-LoopbackOnly
//
// The last two are its own. One picks the dialect, by default the latest, and the
// other keeps media on 127.0.0.1, as seat.LoopbackVariable does.
func Run(ctx context.Context, args []string, log *slog.Logger) error {
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	api, err := newAPI(o.loopback || os.Getenv(seat.LoopbackVariable) == "1", o.ports)
	if err != nil {
		return err
	}
	s := &streamer{options: o, api: api, scene: newScene(), log: log}
	for reported := ""; ; {
		err := s.serve(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err.Error() != reported {
			reported = err.Error()
			log.Warn("no signalling server; redialling", "every", o.redial, "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(o.redial):
		}
	}
}

func parseFlags(args []string) (options, error) {
	o := options{id: "DefaultStreamer", redial: 2 * time.Second, dialect: seat.Dialect55}
	host, port := "", "8888"
	for _, arg := range args {
		name, value, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch strings.ToLower(name) {
		case "pixelstreamingurl", "pixelstreamingsignallingurl", "pixelstreamingconnectionurl":
			o.url = value
		case "pixelstreamingid":
			o.id = value
		case "pixelstreamingip":
			host = value
		case "pixelstreamingport":
			port = value
		case "pixelstreamingwebrtcminport", "pixelstreamingwebrtcmaxport":
			n, err := strconv.ParseUint(value, 10, 16)
			if err != nil {
				return o, fmt.Errorf("-%s is %q; give a port", name, value)
			}
			o.ports[strings.Count(strings.ToLower(name), "max")] = uint16(n)
		case "engineversion":
			if err := o.dialect.UnmarshalText([]byte(value)); err != nil {
				return o, fmt.Errorf("-%s: %w", name, err)
			}
		case "loopbackonly":
			o.loopback = true
		case "pixelstreamingsignalingreconnectinterval":
			d, err := time.ParseDuration(value + "s")
			if err != nil || d < 10*time.Millisecond {
				return o, fmt.Errorf("-%s is %q; give a number of seconds, at least 0.01", name, value)
			}
			o.redial = d
		}
	}
	if o.url == "" && host != "" {
		o.url = "ws://" + net.JoinHostPort(host, port)
	}
	// The URL may hold a token, so the error does not repeat it.
	if u, err := url.Parse(o.url); err != nil || u.Host == "" || u.Scheme != "ws" && u.Scheme != "wss" {
		return o, errors.New("give the signalling server as -PixelStreamingURL=ws://HOST:PORT")
	}
	return o, nil
}

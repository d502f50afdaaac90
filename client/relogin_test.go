package client

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestSigningInAgainWaitsForAsLongAsItIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusals := []*musterv1.Error{
			{Code: musterv1.Code_CODE_FULL, RetryAfterMs: 20_000}, {Code: musterv1.Code_CODE_FULL}, {Code: musterv1.Code_CODE_BANNED},
		}
		var dials []time.Time
		dial := func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			refusal := refusals[len(dials)]
			dials = append(dials, time.Now())
			go func() {
				server := scripted{socket: socket.Stream(far)}
				_, _ = server.socket.Read(link.MaxHello)
				server.send(link.CloseFrame(refusal))
				server.socket.Close()
			}()
			return near, nil
		}
		lost := &tether{ctx: t.Context(), login: "login:1", options: options{relogin: time.Minute, dialer: dialer{dial: dial}}}
		if _, err := lost.again(nil); musterv1.CodeOf(err) != musterv1.Code_CODE_BANNED {
			t.Fatalf("it ended with %v", err)
		}
		if told, untold := dials[1].Sub(dials[0]), dials[2].Sub(dials[1]); told < 20*time.Second || told > 20*time.Second+maxBackOff || untold > maxBackOff {
			t.Errorf("it waited %v when told 20s, and %v when told nothing", told, untold)
		}
	})
}

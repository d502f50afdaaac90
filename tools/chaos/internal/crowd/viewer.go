package crowd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	"github.com/muster/muster/tools/chaos/internal/history"
)

// place is an answer of the entrance.
type place struct{ State, Token, WebSocketURL string }

func (c *Crowd) viewer(r *rand.Rand) {
	_ = c.view(c.ctx, func() { c.rest(r, 2*time.Second) })
}

// view queues for a seat, and calls watch once its instance has made an offer.
func (c *Crowd) view(ctx context.Context, watch func()) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	web := &http.Client{Transport: &http.Transport{DialContext: c.dial, DisableKeepAlives: true}}
	e := history.Event{Kind: history.Seat, Start: c.log.Now(), ID: c.id("visit")}
	seat, err := c.awaitSeat(ctx, web)
	if err != nil {
		return c.log.Add(e, err)
	}
	return c.sit(ctx, web, e, seat, func() {
		if c.flaws.Has(flaw.CachingProxy) {
			_ = c.sit(ctx, web, history.Event{Kind: history.Seat, Start: c.log.Now(), ID: c.id("visit")}, seat, func() {})
		}
		watch()
	})
}

func (c *Crowd) sit(ctx context.Context, web *http.Client, e history.Event, seat place, watch func()) error {
	conn, _, err := websocket.Dial(ctx, seat.WebSocketURL, &websocket.DialOptions{HTTPClient: web}) //nolint:bodyclose // Dial closes it.
	if err != nil {
		return c.log.Add(e, err)
	}
	defer func() { _ = conn.CloseNow() }()
	if e.Object, err = awaitOffer(ctx, conn); c.log.Add(e, err) == nil {
		conn.CloseRead(context.Background())
		watch()
	}
	return err
}

func (c *Crowd) awaitSeat(ctx context.Context, web *http.Client) (p place, err error) {
	for method, path := http.MethodPost, ""; ; method, path = http.MethodGet, "/"+p.Token+"?wait=1" {
		request, err := http.NewRequestWithContext(ctx, method, "http://"+c.site.Pick(cluster.BattleMgr).Door+"/api/queue"+path, http.NoBody)
		if err != nil {
			return p, err
		}
		status, err := fetch(web, request, &p)
		switch {
		case err == nil && p.State == "seated":
			return p, nil
		case err != nil && (p.Token == "" || status == http.StatusNotFound || ctx.Err() != nil):
			return p, err
		case err != nil: // the place is kept
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func fetch(web *http.Client, request *http.Request, into *place) (status int, err error) {
	response, err := web.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return response.StatusCode, fmt.Errorf("the entrance answers %s: %s", response.Status, body)
	}
	return response.StatusCode, json.Unmarshal(body, into)
}

// awaitOffer returns the name that the instance gives itself.
func awaitOffer(ctx context.Context, conn *websocket.Conn) (instance string, err error) {
	list := map[string]string{"type": "listStreamers"}
	for err = wsjson.Write(ctx, conn, list); err == nil; {
		var m struct {
			Type, SDP string
			IDs       []string
		}
		switch err = wsjson.Read(ctx, conn, &m); {
		case m.Type == "offer":
			return m.SDP, nil
		case m.Type == "streamerList" && len(m.IDs) > 0:
			err = wsjson.Write(ctx, conn, map[string]string{"type": "subscribe", "streamerId": m.IDs[0]})
		case m.Type == "streamerList":
			time.Sleep(100 * time.Millisecond)
			err = wsjson.Write(ctx, conn, list)
		}
	}
	return "", err
}

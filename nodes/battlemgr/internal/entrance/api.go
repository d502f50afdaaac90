package entrance

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/nodes/battlemgr/internal/app"
	"github.com/muster/muster/nodes/battlemgr/internal/usher"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// place is the API's answer.
type place struct {
	State    string `json:"state"`
	Token    string `json:"token,omitempty"`
	Position uint32 `json:"position,omitempty"`
	Waiting  uint32 `json:"waiting,omitempty"`
	// The estimate is missing while no host is in service.
	WaitSeconds *int64 `json:"estimatedWaitSeconds,omitempty"`
	Wait        string `json:"estimatedWait,omitempty"`

	WebSocketURL string `json:"websocketUrl,omitempty"`
	PlayerURL    string `json:"playerUrl,omitempty"`
	RoomID       string `json:"roomId,omitempty"`
}

func placeOf(s app.Standing) place {
	if s.Seat != nil {
		return place{State: "seated"}
	}
	p := place{State: "waiting", Position: s.Position, Waiting: max(s.Position, s.Board.GetWaiting())}
	wait, known := usher.Wait(s.Board, s.Position)
	if p.Wait = inWords(wait, known); known {
		p.WaitSeconds = new(seconds(wait))
	}
	return p
}

// api joins with POST /api/queue, and reads or leaves with GET or DELETE /api/queue/TOKEN.
func (e *Entrance) api(w http.ResponseWriter, r *http.Request, token string) {
	var (
		v   *visit
		s   app.Standing
		err error
	)
	switch {
	case token == "" && r.Method == http.MethodPost:
		if v, err = e.identify(w, r, ""); err == nil {
			v.Queue = true
			s, err = v.settle(v.door.Visit(v.Request))
		}
	case token != "" && r.Method == http.MethodGet:
		if v, err = e.resume(r, token); err == nil {
			s, err = v.poll(r.Context(), r.URL.Query())
		}
	case token != "" && r.Method == http.MethodDelete:
		if v, err = e.resume(r, token); err == nil {
			err = v.door.Leave(r.Context(), v.Visitor)
		}
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
			return
		}
	default:
		err = musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "join with POST %s; then GET or DELETE %[1]s/TOKEN", apiPath)
	}
	if err != nil {
		fail(w, err)
		return
	}
	answer := placeOf(s)
	answer.Token = v.apiToken(e.own(v))
	if s.Seat != nil {
		answer.WebSocketURL, answer.PlayerURL, answer.RoomID = s.Seat.SocketURL(), e.playerURL(r, v, s.Seat, ""), v.room(s.Seat)
	}
	writeJSON(w, answer)
}

// apiToken is APP.TOKEN.QUERY. It carries the query of the join, since the request that is
// given the seat comes later, and perhaps to another BattleMgr.
func (v *visit) apiToken(q query) string {
	token := v.door.Name + "." + v.token
	if len(q) > 0 {
		token += "." + base64.RawURLEncoding.EncodeToString([]byte(q.onto("")[1:]))
	}
	return token
}

// resume needs no link or login: a token keeps a place or a seat, and never takes a new one.
func (e *Entrance) resume(r *http.Request, token string) (*visit, error) {
	name, rest, _ := strings.Cut(token, ".")
	token, rest, _ = strings.Cut(rest, ".")
	v := &visit{door: e.apps[name], token: token}
	raw, err := base64.RawURLEncoding.DecodeString(rest)
	if err == nil {
		v.query, err = parseQuery(string(raw), 3*maxQuery) // escaped, it may have grown
	}
	if err != nil || v.door == nil || !isToken(token) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "that is not a place's token; join with POST %s", apiPath)
	}
	v.Resume = true
	e.describe(r, v)
	return v, nil
}

func (v *visit) poll(ctx context.Context, options url.Values) (app.Standing, error) {
	if options.Get("wait") == "" {
		return v.settle(v.door.Visit(v.Request))
	}
	wait, err := strconv.ParseUint(options.Get("wait"), 10, 16)
	var position uint64
	if known := options.Get("position"); known != "" && err == nil {
		position, err = strconv.ParseUint(known, 10, 32)
	}
	if err != nil {
		return app.Standing{}, musterv1.Errorf(musterv1.Code_CODE_INVALID, "wait is a whole number of seconds, and position the last that you were told")
	}
	if position == 0 {
		s, err := v.door.Visit(v.Request)
		if position = uint64(s.Position); position == 0 {
			return v.settle(s, err)
		}
	}
	return v.await(ctx, uint32(position), min(time.Duration(wait)*time.Second, maxWait))
}

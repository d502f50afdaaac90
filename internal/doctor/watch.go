package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/coder/websocket"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
)

var errShut = errors.New("the entrance wants a login")

// standing is the entrance's answer.
type standing struct {
	Token        string `json:"token"`
	Position     int    `json:"position"`
	WebSocketURL string `json:"websocketUrl"`
	Message      string `json:"message"`
}

// watch takes a seat at the entrance, opens its signalling socket, and gives it back.
func (e *exam) watch(ctx context.Context) string {
	managers := e.where(func(p *patient) bool { return p.serving(cluster.BattleMgr) && p.told != nil && p.told.Entrance != "" })
	if len(managers) == 0 {
		return e.skip("it needs a Login, or a BattleMgr with an entrance")
	}
	told, free := managers[0].told, e.freeSeats()
	if _, known := free[e.Mode]; e.Mode != "" && !known {
		e.add(Fail, "", fmt.Sprintf("there is no stream app %.64q", e.Mode), "correct --mode")
		return ""
	}
	i := slices.IndexFunc(told.Apps, func(a node.AppDiagnosis) bool { return a.Name == cmp.Or(e.Mode, a.Name) && free[a.Name] > 0 })
	if i < 0 {
		return e.skip("it needs a free instance")
	}
	ctx, cancel := context.WithTimeout(ctx, journeyTimeouts*e.Timeout)
	defer cancel()
	app := told.Apps[i]
	switch host, err := e.sit(ctx, strings.TrimSuffix(told.Entrance, "/")+"/api/queue", app); {
	case errors.Is(err, errShut):
		return e.skip("the entrance wants a login; with stream.link_secret set, a seat can be tried")
	case err != nil:
		e.add(Fail, "app "+app.Name, err.Error(), "mend the failures above first; if there are none, read the logs of BattleMgr and the workers")
		return ""
	default:
		return fmt.Sprintf("took a seat of %s, and the signalling server at %s answered", app.Name, host)
	}
}

// sit returns the host of the seat. No error holds a URL, in which there may be a link or a pass.
func (e *exam) sit(ctx context.Context, queue string, app node.AppDiagnosis) (host string, _ error) {
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: e.Roots}}}
	defer web.CloseIdleConnections()
	query := url.Values{"app": {app.Name}}
	if app.Link != "" {
		query.Set("link", app.Link)
	}
	s, err := e.callEntrance(ctx, web, http.MethodPost, queue+"?"+query.Encode())
	if err != nil {
		return "", err
	}
	own := queue + "/" + url.PathEscape(s.Token)
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.Timeout)
		defer cancel()
		_, _ = e.callEntrance(ctx, web, http.MethodDelete, own) // or else the seat lapses
	}()
	for s.WebSocketURL == "" {
		place := s.Position
		if s, err = e.callEntrance(ctx, web, http.MethodGet, fmt.Sprintf("%s?wait=1&position=%d", own, place)); err != nil {
			return "", fmt.Errorf("waited at place %d of the queue, and %w", place, err)
		}
	}
	socket, err := url.Parse(s.WebSocketURL)
	if err != nil {
		return "", errors.New("the entrance gave a seat whose address is no URL")
	}
	ws, _, err := websocket.Dial(ctx, s.WebSocketURL, &websocket.DialOptions{HTTPClient: web}) //nolint:bodyclose // the library owns it
	if err != nil {
		return "", fmt.Errorf("could not open the seat's socket at %s: %s", socket.Host, e.cause(withoutURL(err)))
	}
	defer func() { _ = ws.CloseNow() }()
	for {
		var message struct{ Type string }
		_, data, err := ws.Read(ctx)
		if err != nil {
			return "", fmt.Errorf("the seat's socket at %s sent no config: %s", socket.Host, e.cause(err))
		}
		if json.Unmarshal(data, &message) == nil && message.Type == "config" {
			return socket.Host, nil
		}
	}
}

func (e *exam) callEntrance(ctx context.Context, web *http.Client, method, to string) (s standing, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, to, http.NoBody)
	if err != nil {
		return s, withoutURL(err)
	}
	response, err := web.Do(request)
	if err != nil {
		return s, fmt.Errorf("could not ask the entrance: %s", e.cause(withoutURL(err)))
	}
	defer func() { _ = response.Body.Close() }()
	err = json.NewDecoder(io.LimitReader(response.Body, maxGreeting)).Decode(&s)
	if response.StatusCode == http.StatusUnauthorized {
		return s, errShut
	} else if response.StatusCode != http.StatusOK || err != nil {
		return s, fmt.Errorf("the entrance gave no seat: %s", cmp.Or(s.Message, response.Status))
	}
	return s, nil
}

func withoutURL(err error) error {
	if named, ok := errors.AsType[*url.Error](err); ok {
		return named.Err
	}
	return err
}

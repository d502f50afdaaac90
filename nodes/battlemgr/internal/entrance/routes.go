package entrance

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// maxWait is well under the idle timeout of common proxies.
	maxWait = 20 * time.Second
	// positionHeader turns a request for the queue page into one that waits for news.
	positionHeader = "Muster-Position"
)

// browser answers GET / and GET /custom_html/NAME.
func (e *Entrance) browser(w http.ResponseWriter, r *http.Request, custom string) {
	if probe(w, r) {
		return
	}
	v, err := e.identifyByCookie(w, r)
	if known := r.Header.Get(positionHeader); known != "" {
		news(w, r, v, err, known)
		return
	}
	if err != nil {
		notice(w, err, "")
		return
	}
	s, err := v.settle(v.rejoinOrVisit(w, r))
	switch {
	case s.Seat != nil:
		if room := v.room(s.Seat); room != "" {
			setCookie(w, r, roomCookie+v.door.Name, room)
		}
		w.Header().Set("Location", e.playerURL(r, v, s.Seat, custom))
		w.Header().Set("Referrer-Policy", "no-referrer") // the query may hold a link
		w.WriteHeader(http.StatusFound)
	case err == nil || musterv1.CodeOf(err) == musterv1.Code_CODE_UNAVAILABLE:
		v.door.page.write(w, s)
	case v.Room != "":
		notice(w, err, e.own(v).with(roomParameter, "").onto(e.ownURL(r)+"/"))
	default:
		notice(w, err, "")
	}
}

// rejoinOrVisit first tries the browser's last room, which its guests may have kept alive
// after its own seat went. An empty ?roomId= declines that.
func (v *visit) rejoinOrVisit(w http.ResponseWriter, r *http.Request) (app.Standing, error) {
	last, err := r.Cookie(roomCookie + v.door.Name)
	if err != nil || !isToken(last.Value) || v.Room != "" {
		return v.door.Visit(v.Request)
	}
	if declined := len(v.query.without(roomParameter)) < len(v.query); !declined {
		rejoin := v.Request
		rejoin.Room = last.Value
		if s, err := v.door.Visit(rejoin); s.Seat != nil || musterv1.CodeOf(err) == musterv1.Code_CODE_UNAVAILABLE {
			return s, err
		}
	}
	setCookie(w, r, last.Name, "")
	return v.door.Visit(v.Request)
}

// probe answers a request that nobody is waiting for, and so must take no seat.
func probe(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case r.Method == http.MethodHead:
		w.WriteHeader(http.StatusOK)
	case strings.HasPrefix(r.Header.Get("Sec-Purpose"), "prefetch"):
		// The browser drops an error, and asks again on a real visit.
		http.Error(w, "A seat cannot be fetched ahead of a visit.", http.StatusServiceUnavailable)
	default:
		return false
	}
	return true
}

// news answers the queue page's script, which reloads the page once it is seated.
func news(w http.ResponseWriter, r *http.Request, v *visit, err error, known string) {
	var s app.Standing
	if err == nil && v.Queue {
		position, _ := strconv.ParseUint(known, 10, 32) // anything else waits for nothing
		s, err = v.await(r.Context(), uint32(position), maxWait)
	}
	if err != nil {
		fail(w, err)
		return
	}
	answer := placeOf(s)
	if !v.Queue {
		answer.State = "no_cookie"
	}
	writeJSON(w, answer)
}

func (v *visit) await(ctx context.Context, position uint32, wait time.Duration) (app.Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	return v.settle(v.door.Await(ctx, v.Request, position))
}

// signallingServer gives Epic's answers, in which having no server is not an HTTP error.
func (e *Entrance) signallingServer(w http.ResponseWriter, r *http.Request) {
	if probe(w, r) {
		return
	}
	var answer struct {
		SignallingServer string `json:"signallingServer"`
		WebSocketURL     string `json:"websocketUrl,omitempty"`
		RoomID           string `json:"roomId,omitempty"`
		Error            string `json:"error,omitempty"`
	}
	v, err := e.identifyByCookie(w, r)
	var s app.Standing
	if err == nil {
		s, err = v.settle(v.door.Visit(v.Request))
	}
	switch {
	case s.Seat != nil:
		answer.SignallingServer, answer.RoomID = signallingAddress(s.Seat), v.room(s.Seat)
		if s.Seat.Server == nil && v.door.Settings.RequirePass {
			answer.WebSocketURL = s.Seat.SocketURL()
		}
	case err == nil || musterv1.CodeOf(err) == musterv1.Code_CODE_UNAVAILABLE:
		answer.Error = "No signalling servers available"
	default:
		fail(w, err)
		return
	}
	writeJSON(w, answer)
}

// signallingAddress is what Epic's clients put after ws://.
func signallingAddress(s *app.Seat) string {
	if s.Server != nil {
		_, address, _ := strings.Cut(s.Server.GetUrl(), "://")
		return address
	}
	socket, err := url.Parse(s.SocketURL())
	if err != nil {
		return ""
	}
	return socket.Host
}

func writeJSON(w http.ResponseWriter, answer any) {
	body, _ := json.Marshal(answer) // of strings and numbers
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Write(body)
}

func fail(w http.ResponseWriter, err error) { node.WriteError(w, statusOf(w, err), err) }

// statusOf also says when to try again, if that may help.
func statusOf(w http.ResponseWriter, err error) int {
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_INVALID:
		return http.StatusBadRequest
	case musterv1.Code_CODE_WRONG_PASSWORD:
		return http.StatusUnauthorized
	case musterv1.Code_CODE_FORBIDDEN, musterv1.Code_CODE_REJECTED, musterv1.Code_CODE_PASS_INVALID, musterv1.Code_CODE_PASS_EXPIRED:
		return http.StatusForbidden
	case musterv1.Code_CODE_NOT_FOUND:
		return http.StatusNotFound
	case musterv1.Code_CODE_FULL:
		if ms := musterv1.Public(err).GetRetryAfterMs(); ms > 0 {
			w.Header().Set("Retry-After", strconv.FormatUint((ms+999)/1000, 10))
		}
		return http.StatusConflict
	case musterv1.Code_CODE_TOO_LARGE:
		return http.StatusRequestURITooLong
	case musterv1.Code_CODE_RATE_LIMITED:
		w.Header().Set("Retry-After", "5")
		return http.StatusTooManyRequests
	default:
		w.Header().Set("Retry-After", "1")
		return http.StatusServiceUnavailable
	}
}

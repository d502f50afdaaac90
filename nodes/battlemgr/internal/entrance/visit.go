package entrance

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/muster/muster/nodes/battlemgr/internal/app"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	maxQuery = 2048 // bytes
	// A token is what rand.Text returns, or looks like it.
	tokenLength = 26

	placeCookie = "muster_place"
	roomCookie  = "muster_room_" // and the app's name
	cookieLife  = "86400"        // seconds

	// The parameters that the entrance reads or writes.
	appParameter  = "app"
	roomParameter = "roomId"
	linkParameter = "link"
	// wayBack tells the player page where to get a new seat.
	wayBack = "entrance"
)

// visit is one request for a seat.
type visit struct {
	app.Request
	door  *door
	query query
	token string
	// expired says that the visitor's link has, so it may only keep what it holds.
	expired bool
}

// identify reads who asks for which app. held is the token that the caller has shown, or "".
func (e *Entrance) identify(w http.ResponseWriter, r *http.Request, held string) (*visit, error) {
	q, err := parseQuery(r.URL.RawQuery, maxQuery)
	if err != nil {
		return nil, err
	}
	v := &visit{query: q, token: held}
	if v.door, err = e.door(q.get(appParameter)); err != nil {
		return nil, err
	}
	if v.Room = q.get(roomParameter); v.Room != "" && !isToken(v.Room) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this room has ended, or the link is incomplete")
	}
	v.Address = network(r.RemoteAddr)
	name, err := e.admit(w, r, v)
	switch {
	case err != nil:
		v.door.refused.Inc()
		return nil, err
	case name != "":
		v.token = e.tokenOf(v.door.Name, name)
	case held == "":
		v.token, v.New = rand.Text(), true
	}
	v.Resume = v.expired
	e.describe(r, v)
	return v, nil
}

// describe fills in what follows from the visitor's token and query.
func (e *Entrance) describe(r *http.Request, v *visit) {
	v.Visitor, v.Values = visitorOf(v.token), v.values()
	v.Invitation = func(room string) string { return e.own(v).with(roomParameter, room).onto(e.ownURL(r) + "/") }
}

// values are those of the query that the app lets through to an instance.
func (v *visit) values() (values map[string]string) {
	for _, name := range v.door.Settings.Parameters {
		if i := slices.IndexFunc(v.query, func(p parameter) bool { return p.name == name }); i >= 0 {
			if values == nil {
				values = map[string]string{}
			}
			values[name] = strings.ToValidUTF8(v.query[i].value, "\uFFFD")
		}
	}
	return values
}

// identifyByCookie gives a cookie to a caller without one, who holds no place yet.
func (e *Entrance) identifyByCookie(w http.ResponseWriter, r *http.Request) (*visit, error) {
	held := ""
	if c, err := r.Cookie(placeCookie); err == nil && isToken(c.Value) {
		held = c.Value
	}
	v, err := e.identify(w, r, held)
	if err != nil {
		return nil, err
	}
	if v.Queue = held != ""; v.New {
		setCookie(w, r, placeCookie, v.token)
	} else if !v.Queue {
		setCookie(w, r, placeCookie, rand.Text()) // a named visitor's token stays with its name
	}
	return v, nil
}

// setCookie takes a value that needs no quoting.
func setCookie(w http.ResponseWriter, r *http.Request, name, value string) {
	cookie := name + "=" + value + "; Path=/; Max-Age=" + cookieLife + "; HttpOnly; SameSite=Lax"
	if secure(r) {
		cookie += "; Secure"
	}
	w.Header().Add("Set-Cookie", cookie)
}

// settle counts the answer, and names an expired link as the cause of finding nothing.
func (v *visit) settle(s app.Standing, err error) (app.Standing, error) {
	switch code := musterv1.CodeOf(err); {
	case s.Seat != nil:
		v.door.seated.Inc()
	case err == nil || code == musterv1.Code_CODE_UNAVAILABLE:
		v.door.waiting.Inc()
	default:
		v.door.refused.Inc()
		if v.expired && code == musterv1.Code_CODE_NOT_FOUND {
			err = musterv1.Errorf(musterv1.Code_CODE_PASS_EXPIRED, "this link has expired; ask for a new one")
		}
	}
	return s, err
}

func isToken(text string) bool {
	return len(text) == tokenLength && !strings.ContainsFunc(text, func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '2' || r > '7') })
}

func visitorOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return base64.RawURLEncoding.EncodeToString(sum[:15])
}

// network is what places are counted against. An IPv6 subscriber has a whole /64.
func network(remote string) string {
	from, _ := netip.ParseAddrPort(remote) // all that cannot be read count as one
	addr := from.Addr().Unmap()
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return addr.String()
}

// own is the part of the visitor's query that may be shown to a server, and to guests.
func (e *Entrance) own(v *visit) query {
	q := v.query.without("pass", "ss", wayBack, roomParameter)
	if e.opts.Settings.LinkSecret != "" {
		q = q.without(linkParameter)
	}
	return q
}

// room is the seat's room, or "" if there is no space in it for a guest.
func (v *visit) room(s *app.Seat) string {
	if s.Server.GetSeats() > 1 || s.Server == nil && v.door.Settings.Viewers > 1 {
		return s.Room
	}
	return ""
}

// playerURL is the seat's page, or its custom page of that name, with the visitor's query.
func (e *Entrance) playerURL(r *http.Request, v *visit, s *app.Seat, custom string) string {
	page, q := s.PageURL(), e.own(v)
	if custom != "" {
		path, rest, _ := strings.Cut(page, "?")
		if page = path[:strings.LastIndexByte(path, '/')] + customPath + url.PathEscape(custom); rest != "" {
			page += "?" + rest
		}
	}
	room := v.room(s)
	if back := q; s.Server == nil {
		if room != "" {
			back = q.with(roomParameter, "") // one who leaves a room wants another
		}
		q = q.with(wayBack, back.onto(e.ownURL(r)+"/"))
	} else if strings.Count(s.Server.GetUrl(), "/") > 2 {
		q = q.with("ss", s.SocketURL()) // Epic's page would dial the proxy without the path
	}
	if room != "" {
		q = q.with(roomParameter, room)
	}
	return q.onto(page)
}

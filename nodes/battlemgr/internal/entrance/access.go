package entrance

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/time/rate"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// One address may try this many passwords at once, and then one a second.
	loginBurst = 10
	// maxGuessers bounds the addresses whose tries are counted.
	maxGuessers = 10_000
)

// A link is USER.EXPIRES.SIGNATURE; see SignLink.
var linkForm = regexp.MustCompile(`^([A-Za-z0-9_@.-]{1,128})\.([0-9]{1,12})\.([0-9a-fA-F]{64})$`)

// SignLink returns the value of ?link= that lets one user into an app until it expires.
func SignLink(secret, app, user string, expires time.Time) (string, error) {
	claim := fmt.Sprintf("%s.%d", user, expires.Unix())
	link := claim + "." + hex.EncodeToString(sign(secret, app+"."+claim))
	if !linkForm.MatchString(link) {
		return "", errors.New("a link's user is 1 to 128 letters, digits and _ @ . -")
	}
	return link, nil
}

func sign(secret, text string) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(text))
	return h.Sum(nil)
}

// tokenOf gives a named visitor one token on every device, and so one place and one seat.
func (e *Entrance) tokenOf(app, name string) string {
	return base32.StdEncoding.EncodeToString(sign(e.opts.Secret, "visitor of "+app+": "+name))[:tokenLength]
}

// admit applies stream.access. It returns the visitor's name, or "" if none is needed.
func (e *Entrance) admit(w http.ResponseWriter, r *http.Request, v *visit) (name string, err error) {
	access := e.opts.Settings.Access
	if access == seat.AccessOpen {
		return "", nil
	}
	if access == seat.AccessLogin && r.Header.Get("Authorization") != "" {
		return e.login(w, r, v.Address)
	}
	// The cookie stands in for the link on the way back from the player page.
	cookie := "muster_link_" + v.door.Name
	link := v.query.get(linkParameter)
	if link != "" {
		if name, v.expired, err = e.checkLink(v.door.Name, link); err == nil {
			setCookie(w, r, cookie, link)
		}
		return name, err
	}
	if c, err := r.Cookie(cookie); err == nil {
		if name, expired, err := e.checkLink(v.door.Name, c.Value); err == nil && (!expired || access == seat.AccessLink && v.Room == "") {
			v.expired = expired
			return name, nil
		}
	}
	switch {
	case access == seat.AccessLogin:
		return e.login(w, r, v.Address)
	case v.Room != "":
		return "", nil // a room's id is its host's invitation
	}
	return "", musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "this stream is by invitation; open the link that you were given")
}

func (e *Entrance) checkLink(app, link string) (name string, expired bool, err error) {
	if m := linkForm.FindStringSubmatch(link); m != nil && e.opts.Settings.LinkSecret != "" {
		shown, _ := hex.DecodeString(m[3]) // linkForm has checked both
		expires, _ := strconv.ParseInt(m[2], 10, 64)
		if hmac.Equal(shown, sign(e.opts.Settings.LinkSecret, app+"."+m[1]+"."+m[2])) {
			return "link " + m[1], time.Now().Unix() >= expires, nil
		}
	}
	return "", false, musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "this link is incomplete, or not for this stream; ask for a new one")
}

var errLogin = &musterv1.Error{Code: musterv1.Code_CODE_WRONG_PASSWORD, Message: "this stream needs a login; sign in and try again"}

func (e *Entrance) login(w http.ResponseWriter, r *http.Request, from string) (name string, err error) {
	scheme, pass, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && e.opts.Player != nil {
		if player := e.opts.Player(pass); player != "" {
			return "player " + player, nil
		}
	}
	err = errLogin
	if user, password, ok := r.BasicAuth(); ok {
		if err = e.logins.check(user, password, from); err == nil {
			return "user " + user, nil
		}
	}
	if len(e.opts.Settings.Passwords) > 0 {
		w.Header().Set("WWW-Authenticate", `Basic realm="stream", charset="UTF-8"`)
	} else {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	return "", err
}

// logins checks the operator's users. A browser sends its password with every request,
// so one that was right is remembered.
type logins struct {
	hashes map[string]string
	// slow lets one hash run at a time, so that guessing cannot take every core.
	slow sync.Mutex

	mu    sync.Mutex // guards the rest
	known map[string][]byte
	tries map[string]*rate.Limiter
}

func newLogins(hashes map[string]string) *logins {
	return &logins{hashes: hashes, known: map[string][]byte{}, tries: map[string]*rate.Limiter{}}
}

func (l *logins) check(user, password, address string) error {
	hash, listed := l.hashes[user]
	digest := sign(hash, password)
	l.mu.Lock()
	if len(l.tries) >= maxGuessers {
		clear(l.tries)
	}
	if l.tries[address] == nil {
		l.tries[address] = rate.NewLimiter(1, loginBurst)
	}
	tries, known := l.tries[address], hmac.Equal(l.known[user], digest)
	l.mu.Unlock()
	// Before the remembered password, which could otherwise be guessed at any rate.
	if tries.Tokens() < 1 {
		return musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "too many wrong passwords came from your address; wait a few seconds")
	}
	if known {
		return nil
	}
	if !listed {
		for _, hash = range l.hashes { // any will do, to take as long as a user who exists
			break
		}
	}
	l.slow.Lock()
	defer l.slow.Unlock()
	if tries.Tokens() < 1 || bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil || !listed {
		tries.Allow()
		return errLogin
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known[user] = digest
	return nil
}

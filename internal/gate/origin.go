package gate

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Origins are the sites whose pages may open a WebSocket, such as "https://play.example.com",
// "https://*.example.com" or "*". A page on the host that it dials always may, whatever
// its port, and so may a client that is no page and names no origin.
type Origins []string

// Validate refuses an entry that no browser would send.
func (o Origins) Validate() error {
	for _, origin := range o {
		u, err := url.Parse(origin)
		if origin != "*" && origin != "null" && (err != nil || u.Host == "" || u.Scheme+"://"+u.Host != origin) {
			return fmt.Errorf(`%q is no origin; write SCHEME://HOST or SCHEME://HOST:PORT with no path, or "*"`, origin)
		}
	}
	return nil
}

// Allow takes a request's Origin and Host headers.
func (o Origins) Allow(origin, dialled string) bool {
	if page, err := url.Parse(origin); origin == "" || err == nil && sameHost(page.Hostname(), (&url.URL{Host: dialled}).Hostname()) {
		return true
	}
	origin = strings.ToLower(origin)
	return slices.ContainsFunc(o, func(allowed string) bool {
		allowed = strings.ToLower(allowed)
		if scheme, domain, wild := strings.Cut(allowed, "://*."); wild {
			return strings.HasPrefix(origin, scheme+"://") && strings.HasSuffix(origin, "."+domain)
		}
		return allowed == "*" || allowed == origin
	})
}

func sameHost(a, b string) bool {
	return a != "" && strings.EqualFold(a, b) || isLoopback(a) && isLoopback(b)
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}

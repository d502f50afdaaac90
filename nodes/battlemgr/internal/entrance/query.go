package entrance

import (
	"net/url"
	"slices"
	"strings"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// query keeps the order and the bare names that url.Values would lose.
type query []parameter

type parameter struct {
	name, value string
	bare        bool // it had no =
}

func parseQuery(raw string, limit int) (q query, err error) {
	if len(raw) > limit {
		return nil, musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "the query may have at most %d bytes", limit)
	}
	for pair := range strings.SplitSeq(raw, "&") {
		if pair == "" {
			continue
		}
		name, value, equals := strings.Cut(pair, "=")
		p := parameter{bare: !equals}
		if p.name, err = url.QueryUnescape(name); err == nil {
			p.value, err = url.QueryUnescape(value)
		}
		if err != nil {
			return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "the query is malformed; write a percent sign as %%25")
		}
		q = append(q, p)
	}
	return q, nil
}

// get ignores letter case, as Epic's library does.
func (q query) get(name string) string {
	for _, p := range q {
		if strings.EqualFold(p.name, name) {
			return p.value
		}
	}
	return ""
}

func (q query) without(names ...string) query {
	return slices.DeleteFunc(slices.Clone(q), func(p parameter) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, p.name) })
	})
}

func (q query) with(name, value string) query {
	return append(slices.Clip(q), parameter{name: name, value: value})
}

// onto adds the query to a URL.
func (q query) onto(target string) string {
	separator := "?"
	if strings.Contains(target, "?") {
		separator = "&"
	}
	var b strings.Builder
	b.WriteString(target)
	for _, p := range q {
		b.WriteString(separator + url.QueryEscape(p.name))
		if separator = "&"; !p.bare {
			b.WriteString("=" + url.QueryEscape(p.value))
		}
	}
	return b.String()
}

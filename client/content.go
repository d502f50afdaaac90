package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/bundle"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	downloadTries = 5
	// keptEditions is how many stay in memory, and in a folder.
	keptEditions = 4
	// downloadStall is how long a download may bring nothing.
	downloadStall = 20 * time.Second
)

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// WithContentCache keeps the game's data in this folder, so that a later run downloads
// only a new version. Without it, data is kept until the process ends.
func WithContentCache(dir string) Option { return func(o *options) { o.cache = contentFolder(dir) } }

// WithBuild tells Login the client's build number, which login.min_build may refuse.
func WithBuild(build uint32) Option { return func(o *options) { o.build = build } }

// Content is the game's data as of the last sign-in. It is nil, which reads as empty, if the game has none.
func (s *Session) Content() *content.Data { return s.data.Load() }

// Content is the version of the game's data that the battle runs on. It may differ from the session's.
func (b *Battle) Content() *content.Data { return b.present().data }

// edition is one version that the whole process shares, so that a thousand bots fetch it once.
type edition struct {
	digest string
	turn   chan struct{} // its token guards the rest
	packed []byte
	data   *content.Data
}

var editions struct {
	sync.Mutex
	recent []*edition // the newest last
}

func editionOf(digest string) *edition {
	editions.Lock()
	defer editions.Unlock()
	if i := slices.IndexFunc(editions.recent, func(e *edition) bool { return e.digest == digest }); i >= 0 {
		return editions.recent[i]
	}
	e := &edition{digest: digest, turn: make(chan struct{}, 1)}
	editions.recent = append(slices.Clone(editions.recent[max(0, len(editions.recent)-keptEditions+1):]), e)
	return e
}

// obtain returns the data that a server has named, from memory, the folder or the network.
func (d dialer) obtain(ctx context.Context, offer *musterv1.Content) (_ *content.Data, err error) {
	if offer == nil {
		return nil, nil
	}
	if !digestForm.MatchString(offer.GetDigest()) || offer.GetSize() > bundle.MaxSize {
		return nil, musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the server names game data with a malformed digest or size")
	}
	e := editionOf(offer.GetDigest())
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return nil, gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "the game's data")
	}
	if e.data != nil {
		d.cache.keep(e.digest, e.packed, false)
		return e.data, nil
	}
	packed := d.cache.read(e.digest)
	fetched := packed == nil
	if fetched {
		if packed, err = d.download(ctx, offer); err != nil {
			return nil, unreachable(ctx, "cannot download the game's data from %s: %v", offer.GetUrl(), err)
		}
	}
	if e.data, err = bundle.Open(packed); err != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_VERSION_MISMATCH, "the game's data cannot be read: %v", err)
	}
	e.packed = packed
	d.cache.keep(e.digest, packed, fetched)
	return e.data, nil
}

// download tries again, since behind one address may be a Login that stops or has another version.
func (d dialer) download(ctx context.Context, offer *musterv1.Content) ([]byte, error) {
	web := &http.Client{Transport: &http.Transport{DialContext: d.dial, TLSClientConfig: d.tls, DisableKeepAlives: true}}
	for try := 1; ; try++ {
		packed, err := get(ctx, web, offer)
		if err == nil || try == downloadTries {
			return packed, err
		}
		select {
		case <-time.After(rand.N(firstBackOff << try)):
		case <-ctx.Done():
			return nil, err
		}
	}
}

var (
	errStalled   = fmt.Errorf("nothing came for %v", downloadStall)
	errNotAsSaid = errors.New("what came is not what the server named; a proxy or a cache may have changed it")
)

func get(ctx context.Context, web *http.Client, offer *musterv1.Content) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(downloadStall, func() { cancel(errStalled) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, offer.GetUrl(), http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := web.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // which repeats the URL
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %d", response.StatusCode)
	}
	packed, err := io.ReadAll(io.LimitReader(progress{response.Body, stall}, int64(offer.GetSize())+1))
	if err == nil && bundle.Digest(packed) != offer.GetDigest() {
		err = errNotAsSaid
	}
	return packed, err
}

// progress puts a timer off at each read.
type progress struct {
	from  io.Reader
	stall *time.Timer
}

func (p progress) Read(into []byte) (int, error) {
	p.stall.Reset(downloadStall)
	return p.from.Read(into)
}

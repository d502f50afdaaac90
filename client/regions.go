package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// The first round trip also opens the connection, so the least of these counts.
	regionTrips   = 4
	regionTimeout = 3 * time.Second
)

// MeasureRegions times the round trip to each region that has workers, and reports the
// times for the player's later tickets. It takes 3 s at most, and leaves out a region that
// does not answer by then. Under a latency rule the player is not sent there.
func (s *Session) MeasureRegions(ctx context.Context) (map[string]time.Duration, error) {
	var listed musterv1.Regions
	if err := s.conn.call(ctx, aim{}, &musterv1.ListRegions{}, &listed, nil); err != nil {
		return nil, err
	}
	var (
		regions   = listed.GetRegions()
		trips     = make([]time.Duration, len(regions))
		errs      = make([]error, len(regions))
		measuring sync.WaitGroup
	)
	for i, region := range regions {
		measuring.Go(func() { trips[i], errs[i] = s.dialer.roundTrip(ctx, region.GetWebsocketUrl()) })
	}
	measuring.Wait()

	times, report := map[string]time.Duration{}, &musterv1.SetLatencies{Ms: map[string]uint32{}}
	for i, region := range regions {
		if errs[i] == nil {
			times[region.GetName()], report.Ms[region.GetName()] = trips[i], uint32((trips[i] + time.Millisecond - 1).Milliseconds())
		}
	}
	if len(times) == 0 && len(regions) > 0 {
		return nil, unreachable(ctx, "no region answers: %v", errors.Join(errs...))
	}
	if err := s.conn.call(ctx, aim{}, report, nil, nil); err != nil {
		return nil, err
	}
	return times, nil
}

// roundTrip returns the least time that the door of this WebSocket URL takes to answer.
func (d dialer) roundTrip(ctx context.Context, door string) (least time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, regionTimeout)
	defer cancel()
	u, err := url.Parse(door)
	if err != nil {
		return 0, err
	}
	u.Scheme, u.Path = strings.Replace(u.Scheme, "ws", "http", 1), strings.TrimSuffix(u.Path, link.WebPath)+link.PingPath
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), http.NoBody)
	if err != nil {
		return 0, err
	}
	transport := &http.Transport{DialContext: d.dial, TLSClientConfig: d.tls}
	defer transport.CloseIdleConnections()
	for trip := range regionTrips {
		began := time.Now()
		if err := ping(transport, request); err != nil && trip == 0 {
			return 0, err
		} else if err != nil {
			break
		}
		if took := time.Since(began); trip == 0 || took < least {
			least = took
		}
	}
	return least, nil
}

func ping(transport *http.Transport, request *http.Request) error {
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("%s answers %s", request.URL, response.Status)
	}
	return nil
}

package seat

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func (r *rig) with(edit func(*App)) *rig {
	app := r.app
	edit(&app)
	r.Configure(app, r.now)
	return r
}

// use has one viewer come and go.
func (r *rig) use() {
	id := r.reserve(1)[0]
	r.connect(id)
	r.Disconnect(id, r.now)
	r.wait(grace)
}

func TestAReusedInstanceServesTheNextViewerUntilItsCommandChanges(t *testing.T) {
	r := idleRig(t, 1).with(func(a *App) { a.Reuse = true })
	r.use()
	r.expect(Idle, "evict 1 pass_expired", "release 0")
	id := r.reserve(1)[0]
	r.connect(id)
	r.with(func(a *App) { a.Command = []string{"new"} }).expect(Active)
	r.Disconnect(id, r.now)
	r.wait(grace)
	r.expect(Draining, "evict 2 pass_expired", "release 0", "stop 0")
}

func TestArgumentsGetAProcessThatNobodyElseDoes(t *testing.T) {
	r := idleRig(t, 1)
	_, _, err := r.Reserve(1, []string{"-Map=alps"}, r.now)
	r.is(err, musterv1.Code_CODE_UNSPECIFIED)
	r.expect(Draining, "stop 0")
	r.Exited(0, r.now)
	if start := r.Actions(); len(start) != 1 || !slices.Equal(start[0].Args, []string{"-Map=alps"}) {
		t.Fatalf("got %+v", start)
	}
	r.Ready(0, r.now)
	r.wait(connectTimeout)
	r.expect(Draining, "evict 1 pass_expired", "release 0", "stop 0")
	r.Exited(0, r.now)
	if start := r.Actions(); len(start) != 1 || start[0].Args != nil {
		t.Fatalf("got %+v", start)
	}
}

func TestASessionCountsFromItsFirstViewerAndARedialDoesNotRestartIt(t *testing.T) {
	r := idleRig(t, 1).with(func(a *App) { a.SessionLimit = time.Hour })
	id := r.reserve(1)[0]
	r.wait(time.Second)
	r.connect(id)
	r.wait(time.Hour - 1)
	r.Disconnect(id, r.now)
	r.connect(id)
	r.expect(Active)
	r.wait(1)
	r.expect(Draining, "evict 1 finished", "release 0", "stop 0")
}

func TestARoomIsWarnedAndEndedOnlyWhenAllInItAreIdle(t *testing.T) {
	r := idleRig(t, 2).with(func(a *App) { a.IdleTimeout, a.IdleWarning = time.Minute, 10*time.Second })
	seats := r.reserve(2)
	r.connect(seats[0])
	r.connect(seats[1])
	r.wait(time.Hour) // Pages that report no input are never idle.
	r.Touch(seats[0], r.now)
	r.wait(50*time.Second - 1)
	r.expect(Active)
	r.wait(1)
	r.expect(Active, "warn 0")
	r.Touch(seats[1], r.now)
	if _, idle := r.Ends(0); !idle.IsZero() {
		t.Fatal("input did not withdraw the warning")
	}
	r.wait(time.Minute - 1)
	r.expect(Active, "warn 0")
	r.wait(1)
	r.expect(Draining, "evict 2 finished", "evict 1 finished", "release 0", "stop 0")
}

func TestADrainingPoolStopsItsSpareAndKeepsItsViewer(t *testing.T) {
	r := newRig(t, 2, 1, 1)
	r.Ready(0, r.now)
	r.connect(r.reserve(1)[0])
	r.Drain(r.now)
	r.Exited(1, r.now)
	r.expect(Active, "start 0", "start 1", "stop 1")
	r.refuses(1, musterv1.Code_CODE_FULL)
}

func TestADialInEngineIsOfferedOnceReadyAndServesViewerAfterViewer(t *testing.T) {
	app := testApp(1, 1, 1)
	app.Command = nil
	r := &rig{Pool: NewPool(app, roomy(), time.Unix(1, 0)), t: t, now: time.Unix(1, 0)}
	for range 2 {
		_, err := r.Arrive(r.now)
		r.is(err, musterv1.Code_CODE_UNSPECIFIED)
		r.refuses(1, musterv1.Code_CODE_FULL)
		r.Ready(0, r.now)
		r.use()
		r.Actions()
		r.expect(Idle)
		r.Lost(0, r.now)
		r.Exited(0, r.now)
		r.expect(Cold, "stop 0")
	}
}

func TestInstancesSpreadOverTheGPUsUntilABudgetIsSpent(t *testing.T) {
	for want, limit := range map[string]func(*Budget){
		"abababababababab": func(*Budget) {},
		"abab":             func(b *Budget) { b.GPUMemoryMB = 8000 },
		"aba":              func(b *Budget) { b.BandwidthMbps = 79 },
		"ababa":            func(b *Budget) { b.MediaPortMax = b.MediaPortMin + 5*b.MediaPortsEach },
	} {
		budget, app, now := defaultBudget(), testApp(20, 20, 2), time.Unix(1, 0)
		budget.GPUs, app.GPUMemoryMB = []string{"a", "b"}, 3000
		limit(&budget)
		machine := NewMachine(budget)
		first := NewPool(app, machine, now)
		got, lastPort := "", 0
		for _, start := range first.Actions() {
			if got += start.Share.GPU; start.Share.MinPort <= lastPort {
				t.Errorf("port %d is given twice", lastPort)
			}
			lastPort = start.Share.MaxPort
		}
		second := NewPool(app, machine, now)
		if free, _ := second.Free(); got != want || free != 0 {
			t.Errorf("got %s and room for %d more, want %s", got, free, want)
		}
		first.Drain(now)
		first.Exited(0, now)
		if second.Advance(now); len(second.Actions()) != 1 {
			t.Errorf("%s: the other app did not get the share that came free", want)
		}
	}
}

func TestATURNCredentialIsWhatCoturnExpects(t *testing.T) {
	ice := ICE{URLs: []string{"turn:t", "stun:s"}, Secret: "north", TTL: time.Hour}
	// printf 1790003600:ann | openssl dgst -sha1 -hmac north -binary | base64
	want := PeerOptions{Servers: []ICEServer{{URLs: []string{"stun:s"}}, {[]string{"turn:t"}, "1790003600:ann", "eQEdHFaN27uE272hCGE6zMfSxT0="}}}
	if got := ice.For("ann", time.Unix(1790000000, 0)); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v", got)
	}
}

func TestAVersionNamesItsDialect(t *testing.T) {
	for version, want := range map[string]Dialect{"4.27": Dialect427, "5.1": Dialect50, "5.4": Dialect52, "5.10": Dialect55, "4.26": 0, "5": 0} {
		var got Dialect
		if err := got.UnmarshalText([]byte(version)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s gave %v, %v", version, got, err)
		}
	}
}

func TestOnlyListedValuesOfModestSizePass(t *testing.T) {
	app := App{Parameters: []string{"car", "paint", "wheels"}}
	if got := fmt.Sprint(app.Allowed(map[string]string{"car": "gt", "admin": "1", "paint": string(make([]byte, 257))})); got != "map[car:gt]" {
		t.Fatalf("got %s", got)
	}
}

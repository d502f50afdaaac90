package journal

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/muster/muster/internal/directory"
)

func TestAJournalOnTheEmbeddedRedis(t *testing.T) {
	server, err := directory.Embed()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	contract(t, server.Settings())
}

func contract(t *testing.T, s directory.Settings) {
	ctx := t.Context()
	want := func(got, want error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	d, err := directory.Dial(s, "test")
	want(err, nil)
	defer func() { _ = d.Close() }()
	take := func(j *Journal, records int) map[string][]byte {
		t.Helper()
		got, err := j.Take(ctx)
		if want(err, nil); len(got) != records {
			t.Fatalf("got %d records, want %d", len(got), records)
		}
		return got
	}
	first, second := New(d, "j", time.Minute), New(d, "j", time.Minute)
	notices := make(chan string, 10)
	hear := func(notice string) {
		t.Helper()
		select {
		case got := <-notices:
			if got != notice {
				t.Fatalf("heard %q, want %q", got, notice)
			}
		case <-time.After(time.Minute):
			t.Fatalf("did not hear %q", notice)
		}
	}
	go second.Listen(ctx, func(notice string) { notices <- notice })
	hear("")

	take(first, 0)
	many, half := map[string][]byte{}, map[string][]byte{"new": {1}}
	for i := range 10_000 {
		if many[fmt.Sprint(i)] = []byte{0, 0xff, byte(i)}; i%2 == 0 {
			half[fmt.Sprint(i)] = nil
		}
	}
	want(first.Write(ctx, Change{Records: many}), nil)
	want(first.Write(ctx, Change{Records: half, Notice: "half"}), nil)
	hear("half")
	if got := take(second, 5001)["7"]; string(got) != "\x00\xff\x07" {
		t.Fatalf("record 7 is %q", got)
	}
	want(first.Write(ctx, Change{Records: many, Replace: true, Notice: "stale"}), ErrTaken)

	client := directory.Client(d)
	want(second.Write(ctx, Change{}), nil)
	want(client.HSet(ctx, second.key, countField, 0).Err(), nil) // as after a return to a snapshot
	want(second.Write(ctx, Change{}), ErrLost)
	want(second.Write(ctx, Change{Records: map[string][]byte{"only": {1}}, Replace: true, Notice: "again"}), nil)
	hear("again")
	if life := client.PTTL(ctx, second.key).Val(); life <= 0 {
		t.Errorf("its life is %v", life)
	}
	take(first, 1)
	want(client.FlushAll(ctx).Err(), nil)
	want(first.Write(ctx, Change{}), ErrLost)
}

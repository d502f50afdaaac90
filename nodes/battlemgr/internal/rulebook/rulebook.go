// Package rulebook holds each mode's match rules: those of the configuration, until an
// operator publishes others. Published rules live in the registry, which every BattleMgr follows.
package rulebook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/rules"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// format changes only when older builds would misread a document.
	format = 1
	// rereadEvery covers a change whose event was missed.
	rereadEvery = 5 * time.Second
)

type document struct {
	Format int             `json:"format"`
	Rules  json.RawMessage `json:"rules"`
}

// Version is the rules that hold at one moment. It never changes.
type Version struct {
	Mode string `json:"mode"`
	// Source is "configuration" or "published".
	Source string      `json:"source"`
	Rules  rules.Rules `json:"rules"`
	// Unusable says why this node cannot apply what is published, and keeps to earlier rules.
	Unusable string        `json:"unusable,omitempty"`
	Engine   *rules.Engine `json:"-"`
}

// Book is one mode's rules on one node. It is safe for concurrent use.
type Book struct {
	teams      []int
	configured *Version
	member     *cluster.Member
	log        *slog.Logger
	current    atomic.Pointer[Version]

	mu   sync.Mutex // guards seen, and is held while reading so that the rules never go back
	seen []byte
}

// Open returns a book that has read what is published, and follows it until ctx ends.
func Open(ctx context.Context, member *cluster.Member, log *slog.Logger, mode string, teams []int, configured rules.Rules) (*Book, error) {
	engine, err := rules.Compile(configured, teams)
	if err != nil {
		return nil, fmt.Errorf("modes.%s.match: %w", mode, err)
	}
	b := &Book{teams: teams, member: member, log: log, configured: &Version{Mode: mode, Source: "configuration", Rules: configured, Engine: engine}}
	b.current.Store(b.configured)
	changed := member.Changed()
	if _, err := b.Read(ctx); err != nil {
		return nil, err
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			case <-time.After(rereadEvery):
			}
			changed = member.Changed()
			_, _ = b.Read(ctx) // the member logs an outage
		}
	}()
	return b, nil
}

// Engine applies the rules that this node last read. It is another one after each change.
func (b *Book) Engine() *rules.Engine { return b.current.Load().Engine }

func (b *Book) name() string { return "rules-" + b.configured.Mode }

// Read asks the registry which rules hold, and applies them.
func (b *Book) Read(ctx context.Context) (*Version, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	data, err := b.member.Published(ctx, b.name())
	if err != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "cannot read the published rules: %v", err)
	}
	if bytes.Equal(data, b.seen) {
		return b.current.Load(), nil
	}
	b.seen = data
	next, err := b.decode(data)
	if err != nil {
		kept := *b.current.Load()
		next, kept.Unusable = &kept, err.Error()
		b.log.Error("the published match rules do not suit this node, which keeps its earlier ones", "mode", next.Mode, "error", err)
	} else {
		b.log.Info("new match rules hold", "mode", next.Mode, "source", next.Source)
	}
	b.current.Store(next)
	return next, nil
}

func (b *Book) decode(data []byte) (*Version, error) {
	if len(data) == 0 {
		return b.configured, nil
	}
	var d document
	if err := json.Unmarshal(data, &d); err != nil || d.Format != format {
		return nil, fmt.Errorf("they are not in format %d; upgrade this node if a newer build wrote them", format)
	}
	return b.compile(d.Rules)
}

func (b *Book) compile(text []byte) (v *Version, err error) {
	v = &Version{Mode: b.configured.Mode, Source: "published"}
	if v.Rules, err = rules.ParseJSON(text); err == nil {
		v.Engine, err = rules.Compile(v.Rules, b.teams)
	}
	return v, err
}

// Publish checks rules in JSON, and has them replace the mode's on every BattleMgr.
func (b *Book) Publish(ctx context.Context, text []byte) (*Version, error) {
	if _, err := b.compile(text); err != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%v", err)
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // which could take the rules past their limit
	if err := encoder.Encode(document{format, text}); err != nil {
		return nil, err
	}
	return b.write(ctx, data.Bytes())
}

// Withdraw takes every BattleMgr back to the rules of its configuration.
func (b *Book) Withdraw(ctx context.Context) (*Version, error) { return b.write(ctx, nil) }

func (b *Book) write(ctx context.Context, data []byte) (*Version, error) {
	if err := b.member.Publish(ctx, b.name(), data); err != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_OUTCOME_UNKNOWN, "the rules may not have been changed; send them again: %v", err)
	}
	return b.Read(ctx)
}

package accounts

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/crypto/argon2"

	"github.com/muster/muster/internal/busy"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	saltSize = 16
	keySize  = 32

	// maxHashers bounds hashing at 152 MiB of memory.
	maxHashers = 8
	// waitersPerHasher is some seconds of work. A caller behind more would time out anyway.
	waitersPerHasher = 256

	costForm = "m=%d,t=%d,p=%d"
)

// cost holds argon2id's parameters.
type cost struct {
	memoryKiB, passes uint32
	lanes             uint8
}

// currentCost is OWASP's recommendation. Each hash records its own cost, so
// this can rise without locking anyone out.
var currentCost = cost{memoryKiB: 19 << 10, passes: 2, lanes: 1}

type passwordHash struct {
	cost
	salt, key []byte
}

// decoy is checked in place of an unknown name's hash, to take the same time.
func decoy() passwordHash {
	return passwordHash{currentCost, make([]byte, saltSize), make([]byte, keySize)}
}

// encode returns the PHC string form.
func (h passwordHash) encode() string {
	text := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$"+costForm+"$%s$%s", h.memoryKiB, h.passes, h.lanes, text(h.salt), text(h.key))
}

// parseHash also refuses a cost that would exhaust the node.
func parseHash(encoded string) (h passwordHash, err error) {
	unreadable := errors.New("its stored password hash is damaged or from a newer version")
	rest, ok := strings.CutPrefix(encoded, "$argon2id$v=19$")
	parts := strings.Split(rest, "$")
	if !ok || len(parts) != 3 {
		return h, unreadable
	}
	_, costErr := fmt.Sscanf(parts[0], costForm, &h.memoryKiB, &h.passes, &h.lanes)
	var saltErr, keyErr error
	h.salt, saltErr = base64.RawStdEncoding.DecodeString(parts[1])
	h.key, keyErr = base64.RawStdEncoding.DecodeString(parts[2])
	if errors.Join(costErr, saltErr, keyErr) != nil || len(h.key) < 16 || h.memoryKiB > 256<<10 || h.passes < 1 || h.passes > 16 || h.lanes < 1 {
		return h, unreadable
	}
	return h, nil
}

// hasher leaves half of the cores to everything else, so that a flood of
// passwords does not hold up guests.
type hasher struct {
	running  chan struct{} // a token for each hash in progress
	admitted chan struct{} // a token for each one in progress or waiting
	idKey    func(password, salt []byte, passes, memoryKiB uint32, lanes uint8, size uint32) []byte
}

func newHasher() *hasher {
	n := min(max(runtime.GOMAXPROCS(0)/2, 1), maxHashers)
	return &hasher{make(chan struct{}, n), make(chan struct{}, n*(1+waitersPerHasher)), argon2.IDKey}
}

func (h *hasher) hash(ctx context.Context, password string) (passwordHash, error) {
	made := decoy()
	_, _ = rand.Read(made.salt) // never fails
	var err error
	made.key, err = h.derive(ctx, made, password)
	return made, err
}

func (h *hasher) check(ctx context.Context, stored passwordHash, password string) (bool, error) {
	key, err := h.derive(ctx, stored, password)
	return subtle.ConstantTimeCompare(key, stored.key) == 1, err
}

// derive waits for its turn and hashes password with like's cost and salt.
func (h *hasher) derive(ctx context.Context, like passwordHash, password string) ([]byte, error) {
	select {
	case h.admitted <- struct{}{}:
		defer func() { <-h.admitted }()
	default:
		return nil, busy.Coded(musterv1.Code_CODE_RATE_LIMITED, "too many passwords are being checked; try again in a few seconds")
	}
	select {
	case h.running <- struct{}{}:
		defer func() { <-h.running }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%w (%w)", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the password was not checked in time; try again"), ctx.Err())
	}
	return h.idKey([]byte(password), like.salt, like.passes, like.memoryKiB, like.lanes, uint32(len(like.key))), nil
}

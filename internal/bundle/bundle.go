// Package bundle packs and opens a game's data. It does no I/O.
package bundle

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	format = 1
	// MaxSize bounds a packed bundle.
	MaxSize = 256 << 20
	// versionLength is in hex digits. A version is read by people, and tells apart a game's own builds.
	versionLength = 16
)

// The kinds of item.
const (
	TableKind = musterv1.BundleKind_BUNDLE_KIND_TABLE
	MapKind   = musterv1.BundleKind_BUNDLE_KIND_MAP
	FileKind  = musterv1.BundleKind_BUNDLE_KIND_FILE
)

func byKey(a, b *musterv1.BundleItem) int {
	return cmp.Or(cmp.Compare(a.GetKind(), b.GetKind()), strings.Compare(a.GetName(), b.GetName()))
}

// Pack gives the same bytes for the same items, in whatever order.
func Pack(items []*musterv1.BundleItem) ([]byte, error) {
	packed, err := proto.MarshalOptions{Deterministic: true}.Marshal(&musterv1.Bundle{Format: format, Items: slices.SortedFunc(slices.Values(items), byKey)})
	if len(packed) > MaxSize {
		return nil, fmt.Errorf("the bundle would be %d MiB, and may be %d; ship large assets with the client", len(packed)>>20, MaxSize>>20)
	}
	return packed, err
}

// Digest is the SHA-256 of packed, in hex.
func Digest(packed []byte) string {
	sum := sha256.Sum256(packed)
	return hex.EncodeToString(sum[:])
}

// Data is one version of a game's data. It never changes, and any goroutine may read it.
// A nil one is empty.
type Data struct {
	digest string
	items  []*musterv1.BundleItem
	parsed sync.Map // of functions that run once, by the key that was given to Memo
}

// Open checks the form of a bundle, and not what its items hold.
func Open(packed []byte) (*Data, error) {
	var b musterv1.Bundle
	switch {
	case len(packed) > MaxSize:
		return nil, fmt.Errorf("a bundle may be %d MiB", MaxSize>>20)
	case proto.Unmarshal(packed, &b) != nil || b.GetFormat() == 0 || !slices.IsSortedFunc(b.GetItems(), byKey):
		return nil, errors.New("it is no bundle, or a damaged one; run `muster gen` again")
	case b.GetFormat() > format:
		return nil, fmt.Errorf("the bundle has format %d, and this build reads %d; upgrade Muster", b.GetFormat(), format)
	}
	return &Data{digest: Digest(packed), items: b.GetItems()}, nil
}

// Version is the start of the bundle's SHA-256. On a client, that is of the client's part.
func (d *Data) Version() string {
	if d == nil {
		return ""
	}
	return d.digest[:versionLength]
}

// File returns a file by its path in the data folder, such as "nav/town.bin". It is shared, so do not change it.
func (d *Data) File(name string) (data []byte, found bool) {
	item := Item(d, FileKind, name)
	return item.GetData(), item != nil
}

// Item returns nil for one that d lacks.
func Item(d *Data, kind musterv1.BundleKind, name string) *musterv1.BundleItem {
	if d == nil {
		return nil
	}
	if i, found := slices.BinarySearchFunc(d.items, &musterv1.BundleItem{Kind: kind, Name: name}, byKey); found {
		return d.items[i]
	}
	return nil
}

// ForClients packs what is not server-only.
func ForClients(d *Data) ([]byte, error) {
	var items []*musterv1.BundleItem
	for _, item := range d.items {
		if item.GetServerOnly() {
			continue
		}
		data := item.GetData()
		if item.ClientData != nil {
			data = item.GetClientData()
		}
		items = append(items, &musterv1.BundleItem{Kind: item.GetKind(), Name: item.GetName(), Data: data})
	}
	return Pack(items)
}

// Memo returns what parse made of d the first time that it was asked for with this key.
func Memo[T any](d *Data, key any, parse func(*Data) (T, error)) (T, error) {
	if d == nil {
		return parse(nil)
	}
	once, found := d.parsed.Load(key)
	if !found {
		once, _ = d.parsed.LoadOrStore(key, sync.OnceValues(func() (T, error) { return parse(d) }))
	}
	return once.(func() (T, error))()
}

// Definition is the bundle that a game brings.
type Definition struct {
	Packed []byte
	// Source is the folder that it was made from, relative to the module's root.
	Source string
}

// Check says why the game's code could not work with a version. Nodes refuse such a one.
type Check func(*Data) error

//go:build real

package unity

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/muster/muster/internal/testenv"
)

func TestWithoutACluster(t *testing.T) {
	// With overflow checks, which a Unity project may turn on.
	program := testenv.CompileCSharp(t, "-checked", "client/unity/Runtime", "client/unity/Tests~/Runner.cs", "client/unity/Tests~/Sdk")
	for _, class := range []string{"LinkTests", "BattleTests", "GarbleTests"} {
		t.Run(class, func(t *testing.T) { program.Run(t, nil, class) })
	}
	t.Run("the documented frames and datagrams", func(t *testing.T) {
		doc := filepath.Join(testenv.Root(t), "docs", "protocol.md")
		program.Run(t, nil, "VectorTests.Frames", doc)
		program.Run(t, nil, "VectorTests.Datagrams", doc)
	})
	t.Run("the cipher agrees with RFC 8439 and with Go", func(t *testing.T) {
		text, err := os.ReadFile("testdata/rfc8439.txt")
		check(t, err)
		vectors := append(regexp.MustCompile(`(?m)^#.*\n`).ReplaceAll(text, nil), sealedByGo(t)...)
		if ran, want := program.Run(t, vectors, "VectorTests.Cipher"), bytes.Count(vectors, []byte("\n")); string(ran) != strconv.Itoa(want) {
			t.Errorf("it checked %s vectors of %d", ran, want)
		}
	})
}

// sealedByGo returns vectors for every length up to a few blocks, and for some up to a datagram's.
func sealedByGo(t *testing.T) (lines []byte) {
	source := rand.NewChaCha8([32]byte{})
	random := func(size int) []byte {
		data := make([]byte, size)
		_, _ = source.Read(data)
		return data
	}
	for size := 0; size <= 1200; size += 1 + size/200*50 {
		key, nonce, associated, text := random(32), random(12), random(size%37), random(size)
		aead, err := chacha20poly1305.New(key)
		check(t, err)
		lines = fmt.Appendf(lines, "aead %x %x %x %x %x\n", key, nonce, associated, text, aead.Seal(nil, nonce, text, associated))
	}
	return lines
}

// IL2CPP compiles ahead of time, and strips what only reflection would reach.
func TestTheSDKUsesNoReflection(t *testing.T) {
	forbidden := regexp.MustCompile(`System\.Reflection|System\.Linq\.Expressions|Activator|\bdynamic\b|\bunsafe\b|DllImport|GetType\(|typeof\([^)]*\)\.`)
	files, err := filepath.Glob(filepath.Join(testenv.Root(t), "client/unity/Runtime/*/*.cs"))
	check(t, err)
	top, err := filepath.Glob(filepath.Join(testenv.Root(t), "client/unity/Runtime/*.cs"))
	check(t, err)
	if len(files) == 0 || len(top) == 0 {
		t.Fatal("there are no sources")
	}
	comment := regexp.MustCompile(`//.*`)
	for _, file := range append(files, top...) {
		source, err := os.ReadFile(file)
		check(t, err)
		if found := forbidden.Find(comment.ReplaceAll(source, nil)); found != nil {
			t.Errorf("%s uses %s", file, found)
		}
	}
}

package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func exported(t *testing.T, source string) []byte {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "a.go", "package a\n"+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	p, err := new(types.Config).Check(module+"/a", positions, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	data, err := export([]*types.Package{p})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAChangeOfGoIsToldFromABreak(t *testing.T) {
	const before = "type Kind[S any] struct{ Name string }\nfunc New[S any](name string) (k Kind[S]) { return }\n"
	for after, want := range map[string][2]int{
		strings.Replace(before, "name string", "title string", 1):       {0, 0},
		strings.Replace(before, "Name string", "Name, Role string", 1):  {0, 1},
		strings.Replace(before, "Name string", "name string", 1):        {1, 0},
		strings.Replace(before, "name string", "name string, n int", 1): {1, 0},
	} {
		breaks, additions, err := compareGo(exported(t, before), exported(t, after))
		if err != nil || [2]int{len(breaks), len(additions)} != want {
			t.Errorf("%s: breaks %q, additions %q, %v", after, breaks, additions, err)
		}
	}
}

func TestOnlyAnAdditionCanBeRecorded(t *testing.T) {
	dir, now := t.TempDir(), "a\n"
	s := surface{"names.txt", func() ([]byte, error) { return []byte(now), nil }, compareLines}
	for _, step := range []struct {
		now           string
		write         bool
		fails, record string
	}{
		{"a\n", false, "names.txt", ""},
		{"a\n", true, "", "a\n"},
		{"a\nb\n", false, "make api", "a\n"},
		{"a\nb\n", true, "", "a\nb\n"},
		{"a\nb\n", false, "", "a\nb\n"},
		{"b\nc\n", false, "gone: a", "a\nb\n"},
		{"b\nc\n", true, "gone: a", "a\nb\n"},
	} {
		now = step.now
		err := s.check(dir, step.write)
		record, _ := os.ReadFile(filepath.Join(dir, s.file))
		if (err == nil) != (step.fails == "") || err != nil && !strings.Contains(err.Error(), step.fails) || string(record) != step.record {
			t.Errorf("%+v: the record is %q, after %v", step, record, err)
		}
	}
}

func TestOnlyWhatIsPublicInCSharpIsListed(t *testing.T) {
	got := publicInCSharp(`namespace Muster
{
    public sealed partial class Session : IDisposable
    {
        public event Action<Room> RoomChanged;
        public Dictionary<string, long> Wallet { get; } = new();
        public async Task<T> Call<T>(IMessage request) where T : class
        sealed class Waiter
        {
            public int Id;
        }
        public bool Open => true;
        public long In, Out;
        internal void Pump()
    }
    public enum Drop
    {
        /// <summary>Late, or twice.</summary>
        Stale,
    }
}`)
	if want := []string{"csharp Session", "csharp Session.RoomChanged", "csharp Session.Wallet", "csharp Session.Call", "csharp Session.Open", "csharp Session.In", "csharp Session.Out", "csharp Drop", "csharp Drop.Stale"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

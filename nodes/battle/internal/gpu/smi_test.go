//go:build unix

package gpu

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// standIn puts a shell script on the PATH as its only program, nvidia-smi.
func standIn(t *testing.T, script string) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	program := filepath.Join(dir, "nvidia-smi")
	if err := os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return program
}

func TestOddAnswers(t *testing.T) {
	all := map[string]float64{fieldBusy: 37, fieldEncoder: 12, fieldSessions: 2, fieldUsed: 1024, fieldTotal: 15360}
	memory := map[string]float64{fieldUsed: 1024, fieldTotal: 15360}
	for name, c := range map[string]struct {
		script string
		want   []device
		fails  string
	}{
		"Windows line ends":       {script: `printf '0, GPU-a, 37, 12, 2, 1024, 15360\r\n'`, want: []device{{"0", "GPU-a", all, false}}},
		"figures that it lacks":   {script: `echo '0, GPU-a, [N/A], [Not Supported], N/A, 1024, 15360'`, want: []device{{"0", "GPU-a", memory, false}}},
		"figures that are absurd": {script: `echo '0, [N/A], NaN, -1, Inf, 1024, 15360'`, want: []device{{"0", "", memory, false}}},
		"a card that needs a reset": {
			script: `echo '0, GPU-a, [GPU requires reset], [N/A], [Unknown Error], 1024, 15360'`, want: []device{{"0", "GPU-a", memory, true}},
		},
		"a warning and a repeated line": {
			script: `echo 'WARNING: infoROM is corrupted'; for i in 1 2; do echo '0, GPU-a, 37, 12, 2, 1024, 15360'; done`, want: []device{{"0", "GPU-a", all, false}},
		},
		"one card off the bus": {
			script: `echo 'Unable to determine the device handle for GPU 0000:01:00.0: Unknown Error'; echo '1, GPU-b, 37, 12, 2, 1024, 15360'; exit 15`,
			want:   []device{{"1", "GPU-b", all, false}}, fails: "exit status 15: \"Unable to determine",
		},
		"an old driver": {
			script: `for f in utilization.gpu utilization.encoder encoder.stats.sessionCount; do
				case $1 in *$f*) echo "Field \"$f\" is not a valid field to query."; exit 2;; esac
			done; echo '0, GPU-a, 1024, 15360'`,
			want: []device{{"0", "GPU-a", memory, false}},
		},
		"a refusal that never ends": {script: `echo 'Field "memory.used" is not a valid field to query.'; exit 2`, fails: "not a valid field"},
		"no driver":                 {script: `echo 'NVIDIA-SMI has failed' >&2; exit 9`, fails: "NVIDIA-SMI has failed"},
		"nothing":                   {fails: "lists no GPU"},
		"the cluster's secret":      {script: `echo "secret: [$MUSTER_CLUSTER_SECRET]"`, fails: "secret: []"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("MUSTER_CLUSTER_SECRET", "hush")
			got, err := newSMI(standIn(t, c.script)).query(t.Context())
			if !reflect.DeepEqual(got, c.want) || (err == nil) != (c.fails == "") || !strings.Contains(fmt.Sprint(err), c.fails) {
				t.Errorf("got %+v, %v; want %+v, %q", got, err, c.want, c.fails)
			}
		})
	}
}

func TestWithoutTheProgramThereAreNoMetrics(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	r := prometheus.NewRegistry()
	Register(t.Context(), r, slog.Default())
	if families, err := r.Gather(); len(families) > 0 || err != nil {
		t.Errorf("got %v, %v", families, err)
	}
}

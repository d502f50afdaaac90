package cli

import (
	"cmp"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/muster/muster/internal/seat"
)

// inFolder loads the settings in a working folder that holds these names and texts.
func inFolder(t *testing.T, args string, files ...string) (*matchmakerSettings, error) {
	t.Chdir(t.TempDir())
	for file := range slices.Chunk(files, 2) {
		if err := os.MkdirAll(filepath.Dir(file[0]), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file[0], []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return loadMatchmaker(strings.Fields(args))
}

func TestWithNoSettingAnyOriginMayCallAndPrivateAddressesReport(t *testing.T) {
	s, err := inFolder(t, "")
	if err != nil || s.HTTPPort != 80 || s.App.Servers.Port != 9999 || !slices.Equal(s.Entrance.CORSOrigins, []string{"*"}) {
		t.Fatalf("got %+v, %v", s, err)
	}
	for addr, want := range map[string]bool{"127.0.0.1": true, "::1": true, "::ffff:10.1.2.3": true, "172.31.0.1": true, "fd00::1": true, "172.32.0.1": false, "203.0.113.9": false} {
		if s.App.Servers.Allow.Allows(netip.MustParseAddr(addr)) != want {
			t.Errorf("%s may report: %t", addr, !want)
		}
	}
}

func TestEpicsFileIsReadHoweverItWasSavedAndFlagsWin(t *testing.T) {
	const shipped = "{\n\t\"HttpPort\": 90,\n\t\"UseHTTPS\": true,\n\t\"MatchmakerPort\": 9000,\n\t\"LogToFile\": true,\n\t\"EnableWebserver\": true\n}"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shipped)
	bareWide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(shipped)
	for name, text := range map[string]string{
		"as shipped": shipped, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(shipped, "\n", "\r\n"), "UTF-16": wide, "UTF-16 without a mark": bareWide,
		"lower case": strings.ToLower(shipped), "quoted number": strings.Replace(shipped, "90,", `"90",`, 1),
		"comments": "/* “ours” */ " + strings.Replace(shipped, "\n}", ", // caf\xe9’s\n}", 1) + " // end",
	} {
		s, err := inFolder(t, "--matchmakerPort=9001 --USEHTTPS false", "config.json", text)
		if err != nil || s.HTTPPort != 90 || s.App.Servers.Port != 9001 || s.Front.TLS.CertFile != "" || s.logFile == "" {
			t.Errorf("%s: got %+v, %v", name, s, err)
		}
	}
}

func TestTheShapeWithSectionsIsRead(t *testing.T) {
	s, err := inFolder(t, "--CONFIGFILE other.json", "other.json", `{
		"server": {"httpPort": 90, "matchmakerPort": 9998, "corsAllowedOrigins": ["https://a.test", "http://b.test:3000"]},
		"Matchmaking": {"strategy": "RoundRobin", "heartbeatTimeout": 1500, "cooldownPeriod": 0},
		"logging": {"level": "DEBUG", "file": "./logs/m.log"}}`)
	if err != nil || s.HTTPPort != 90 || s.App.Servers.Port != 9998 || len(s.Entrance.CORSOrigins) != 2 || s.App.Strategy != seat.RoundRobin ||
		s.App.Servers.HeartbeatTimeout != 1500*time.Millisecond || s.App.Servers.Cooldown != 0 || s.logLevel != slog.LevelDebug || s.logFile != "./logs/m.log" {
		t.Fatalf("got %+v, %v", s, err)
	}
}

func TestEpicsCustomFolderIsPreferredToItsSample(t *testing.T) {
	custom, sample := filepath.Join("html", "custom", "queue", "queue.html"), filepath.Join("html", "sample", "queue", "queue.html")
	if s, err := inFolder(t, "", custom, "", sample, ""); err != nil || s.App.Queue.Page != custom || s.Entrance.StaticRoot != filepath.Join("html", "custom") {
		t.Errorf("got %+v, %v", s, err)
	}
	if s, err := inFolder(t, "--EnableWebserver=false", sample, ""); err != nil || s.App.Queue.Page != sample || s.Entrance.StaticRoot != "" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestTheMatchmakersMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ args, file, says string }{
		{"", "{\n“HttpPort”: 90}", "config.json:2: curly quotes"},
		{"", `{"Strategy": "random”}`, "curly quotes"},
		{"--Strategy “random”", "", "curly quotes"},
		{"", `{"HttpPort": 90 "UseHTTPS": false}`, "line 1, column 17"},
		{"", `{"LinkSecret": hunter2}`, "not JSON"},
		{"", "null", "one JSON object"},
		{"", " ", "is empty"},
		{"", "```json\n{}\n```", "nothing around it"},
		{"", `{"HtpPort": 90}`, "nearest is HttpPort"},
		{"", `{"HttpPort": 90, "server": {"httpPort": 91}}`, "set twice"},
		{"", `{"servers": {"httpPort": 90}}`, "not a section"},
		{"", `{"matchmaking": {"heartbeatTimeout": -1}}`, "milliseconds"},
		{"", `{"server": {"corsAllowedOrigins": ["shop.test"]}}`, "not a CORS origin"},
		{"--HttpPort 65536", "", "--HttpPort: expected a whole number"},
		{"--HttpPort", "", "--HttpPort: expected a whole number"},
		{"90", "", "not a flag"},
		{"--Strategy best", "", "leastConnections"},
		{"--PublicUrl https://x/{name}", "", "{host}"},
		{"--Access link", "", "at least 32 characters"},
		{"--configFile missing.json", "", "missing.json"},
	} {
		if _, err := inFolder(t, c.args, "config.json", cmp.Or(c.file, "{}")); err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s %s: got %v, want %q", c.args, c.file, err, c.says)
		}
	}
}

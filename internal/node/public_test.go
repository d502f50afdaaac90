package node

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWebSocketURLIsFilledInOrRefused(t *testing.T) {
	for template, want := range map[WebSocketURL]string{
		"":                                 "ws://[2001:db8::1]:7280/ws",
		"wss://play.example.com/{port}/ws": "wss://play.example.com/7280/ws",
		"wss://{host}/ws":                  "wss://[2001:db8::1]/ws",
	} {
		if got := template.fill("ws", "2001:db8::1", 7280); got != want || template.Validate() != nil {
			t.Errorf("%q gives %q and %v, want %q", template, got, template.Validate(), want)
		}
	}
	for _, template := range []WebSocketURL{
		"play.example.com/ws", "https://play.example.com/ws", "wss://play.example.com/{port}", "wss://ws", "wss:///ws",
		"wss://play.example.com/{node}/ws", "wss://play.example.com/ws?a=b", "wss://ada:secret@play.example.com/ws",
	} {
		if template.Validate() == nil {
			t.Errorf("%q is accepted", template)
		}
	}
}

func TestThePublicHostComesFromAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "host")
	for text, fault := range map[string]string{
		"203.0.113.7\r\n": "", "\n": "is empty", "0.0.0.0": "wildcard", "a.example.com:7100": "bare host", strings.Repeat("a", 4096): "bare host",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s := Settings{PublicHostFile: path}
		err := s.ReadPublicHost()
		if fault == "" && (err != nil || s.PublicHost != "203.0.113.7") || fault != "" && (err == nil || !strings.Contains(err.Error(), fault)) {
			t.Errorf("%.20q: got %.20q and %v, want %q", text, s.PublicHost, err, fault)
		}
	}
	for fault, s := range map[string]Settings{"both set": {PublicHost: "a", PublicHostFile: path}, "host.gone": {PublicHostFile: path + ".gone"}} {
		if err := s.ReadPublicHost(); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("got %v, want %q", err, fault)
		}
	}
}

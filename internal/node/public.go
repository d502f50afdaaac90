package node

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/link"
)

// ReadPublicHost fills in PublicHost from PublicHostFile, if that is set.
func (s *Settings) ReadPublicHost() error {
	if s.PublicHostFile == "" {
		return nil
	}
	if s.PublicHost != "" {
		return errors.New("node.public_host and node.public_host_file are both set; keep one")
	}
	file, err := os.Open(s.PublicHostFile)
	if err != nil {
		return fmt.Errorf("node.public_host_file: %w", err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, 1024)) // more than any host name
	if err != nil {
		return fmt.Errorf("node.public_host_file: %w", err)
	}
	if s.PublicHost = strings.TrimSpace(string(text)); s.PublicHost == "" {
		return fmt.Errorf("node.public_host_file: %s is empty", s.PublicHostFile)
	}
	return checkHost("what node.public_host_file holds", s.PublicHost, "clients")
}

// WebSocketURL is the template of a door's WebSocket as clients reach it. The empty
// one stands for the node's own public host and port.
type WebSocketURL string

// Validate refuses what no client could dial.
func (w WebSocketURL) Validate() error {
	if w == "" {
		return nil
	}
	text := w.fill("ws", "host", 80)
	u, err := url.Parse(text)
	// Clients find the door's other paths by what comes before the last one.
	if err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "ws" && u.Scheme != "wss" ||
		!strings.HasSuffix(u.Path, link.WebPath) || strings.ContainsAny(text, "{}?#") || len(text) > 512 {
		return errors.New("it must look like wss://play.example.com/{port}/ws, end in /ws and be at most 512 bytes; it may use {host} and {port}")
	}
	return nil
}

func (w WebSocketURL) fill(scheme, host string, port int) string {
	if w == "" {
		return scheme + "://" + hostPort(host, port) + link.WebPath
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return strings.NewReplacer("{host}", host, "{port}", strconv.Itoa(port)).Replace(string(w))
}

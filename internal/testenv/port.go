package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
)

const (
	lowestPort  = 10000
	highestPort = 32767 // below the default ephemeral range of Linux, macOS and Windows
	blockSize   = 50
)

// A process claims a block of ports by listening on the first of them until it
// exits, and hands out the rest.
var ports struct {
	sync.Mutex                // guards the fields below
	claims     []net.Listener // kept so that the garbage collector does not close them
	next, end  int
}

// FreePort returns a loopback port that is free for TCP and UDP. It lies outside
// the range that the kernel gives to outgoing connections and to port 0, and no
// test process that is running now has been given it, so it stays free.
func FreePort(t T) int {
	t.Helper()
	ports.Lock()
	defer ports.Unlock()
	for {
		if ports.next == ports.end {
			claim, first, err := claimBlock()
			if err != nil {
				t.Fatalf("no free port: %v", err)
			}
			ports.claims = append(ports.claims, claim)
			ports.next, ports.end = first+1, first+blockSize
		}
		port := ports.next
		ports.next++
		if isFree(port) {
			return port
		}
	}
}

func claimBlock() (net.Listener, int, error) {
	low, high := ephemeralRange()
	var outside, inside []int
	for _, block := range rand.Perm((highestPort + 1 - lowestPort) / blockSize) {
		first := lowestPort + block*blockSize
		if first+blockSize <= low || first > high {
			outside = append(outside, first)
		} else {
			inside = append(inside, first)
		}
	}
	// A machine may be tuned to treat every port as ephemeral.
	var err error
	for _, first := range append(outside, inside...) {
		var claim net.Listener
		if claim, err = net.Listen("tcp", loopback(first)); err == nil {
			return claim, first, nil
		}
	}
	return nil, 0, err
}

func ephemeralRange() (low, high int) {
	if text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range"); err == nil {
		if _, err := fmt.Sscan(string(text), &low, &high); err == nil {
			return low, high
		}
	}
	return highestPort + 1, 65535
}

func isFree(port int) bool {
	tcp, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return false
	}
	_ = tcp.Close()
	udp, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return false
	}
	_ = udp.Close()
	return true
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

package dedicated

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"runtime"
	"strconv"
	"sync"
)

// Ports is the range from which each server gets the port that its players dial.
type Ports struct {
	// ServerPortMin is the first port of the range for [dedicated servers](dedicated-servers.md), each of which gets one.
	ServerPortMin int `yaml:"server_port_min"`
	// ServerPortMax is the last port of the range for dedicated servers.
	ServerPortMax int `yaml:"server_port_max"`
}

// Defaults sets what holds when nothing is configured.
func (p *Ports) Defaults() { p.ServerPortMin, p.ServerPortMax = 7700, 7999 }

// Check refuses what is no range, or one with too few ports for so many slots.
func (p Ports) Check(slots int) error {
	if p.ServerPortMin < 1 || p.ServerPortMax > 65535 || p.ServerPortMax < p.ServerPortMin {
		return errors.New("server_port_min to server_port_max must be a range of ports")
	} else if p.size() < slots {
		return fmt.Errorf("server_port_min to server_port_max holds %d ports, and the dedicated servers have %d slots; widen the range", p.size(), slots)
	}
	return nil
}

func (p Ports) size() int { return p.ServerPortMax - p.ServerPortMin + 1 }

// Take returns a port that is free on bind for TCP and UDP, and that no worker gives out
// again until release. An engine may need many seconds before it binds its port.
func (p Ports) Take(bind string) (port int, release func(), err error) {
	first := rand.N(p.size())
	for i := range p.size() {
		port = p.ServerPortMin + (first+i)%p.size()
		if release, err = claim(port); err != nil {
			continue
		}
		if err = probe(net.JoinHostPort(bind, strconv.Itoa(port))); err == nil {
			return port, release, nil
		}
		release()
	}
	return 0, nil, fmt.Errorf("no port from battle.server_port_min to battle.server_port_max is free: %w", err)
}

// claimed holds the ports that the workers of this process have given out.
var claimed sync.Map

// claim reaches the machine's other workers only on Linux, where the name of an abstract
// socket is as widely seen as a port, and goes with its process.
func claim(port int) (release func(), err error) {
	if runtime.GOOS == "linux" {
		name, err := net.ListenPacket("unixgram", "@muster-server-port-"+strconv.Itoa(port))
		if err != nil {
			return nil, err
		}
		return func() { _ = name.Close() }, nil
	}
	if _, taken := claimed.LoadOrStore(port, true); taken {
		return nil, fmt.Errorf("another server has port %d", port)
	}
	return func() { claimed.Delete(port) }, nil
}

func probe(addr string) error {
	tcp, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	defer func() { _ = tcp.Close() }()
	udp, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	return udp.Close()
}

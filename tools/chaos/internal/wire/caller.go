package wire

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// Caller returns which of these processes has dialled an accepted connection, or 0. A
// node has one address for all the others, so only the kernel can tell. It needs Linux.
func Caller(conn net.Conn, pids []int) int {
	from := fmt.Sprintf(":%04X", conn.RemoteAddr().(*net.TCPAddr).Port)
	to := fmt.Sprintf(":%04X", conn.LocalAddr().(*net.TCPAddr).Port)
	for range 3 { // a reading of the table can skip a line while other sockets come and go
		table, _ := os.ReadFile("/proc/net/tcp")
		for line := range strings.Lines(string(table)) {
			if !strings.Contains(line, from) {
				continue
			}
			if f := strings.Fields(line); len(f) > 9 && strings.HasSuffix(f[1], from) && strings.HasSuffix(f[2], to) {
				return holder("socket:["+f[9]+"]", pids)
			}
		}
	}
	return 0
}

func holder(socket string, pids []int) int {
	for _, pid := range pids {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, file := range files {
			if target, _ := os.Readlink(file); target == socket {
				return pid
			}
		}
	}
	return 0
}

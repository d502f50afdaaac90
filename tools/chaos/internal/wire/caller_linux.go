package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// Caller returns which of these processes has dialled an accepted connection, or 0 if it
// has hung up. A node has one address for all the others, so only the kernel can tell.
func Caller(conn net.Conn, pids []int) (int, error) {
	inode, err := socketOf(conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr))
	if errors.Is(err, syscall.ENOENT) {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("look up a socket with sock_diag(7): %w", err)
	}
	socket := fmt.Sprintf("socket:[%d]", inode)
	for _, pid := range pids {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, file := range files {
			if target, _ := os.Readlink(file); target == socket {
				return pid, nil
			}
		}
	}
	return 0, nil
}

// socketOf returns the inode of one IPv4 socket. Reading /proc/net/tcp for it would take
// seconds on a busy machine, which would count against the cluster.
func socketOf(local, remote *net.TCPAddr) (uint32, error) {
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return 0, err
	}
	defer func() { _ = syscall.Close(fd) }()
	const byFamily, anything = 20, ^uint32(0)
	request := struct { // nlmsghdr and inet_diag_req_v2
		Header                 syscall.NlMsghdr
		Family, Protocol, _, _ uint8
		States                 uint32
		Ports                  [2][2]byte
		Addrs                  [2][16]byte
		_                      uint32
		Cookie                 [2]uint32
	}{Family: syscall.AF_INET, Protocol: syscall.IPPROTO_TCP, States: anything, Cookie: [2]uint32{anything, anything}}
	request.Header = syscall.NlMsghdr{Len: uint32(binary.Size(request)), Type: byFamily, Flags: syscall.NLM_F_REQUEST}
	for i, end := range []*net.TCPAddr{local, remote} {
		binary.BigEndian.PutUint16(request.Ports[i][:], uint16(end.Port))
		copy(request.Addrs[i][:], end.IP.To4())
	}
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err == nil {
		_, err = syscall.Write(fd, message)
	}
	reply := make([]byte, 4096)
	if err == nil {
		_, err = syscall.Read(fd, reply)
	}
	if err != nil {
		return 0, err
	}
	const typeAt, inodeAt = 4, 68 // in nlmsghdr, and in inet_diag_msg
	body := reply[syscall.NLMSG_HDRLEN:]
	if binary.NativeEndian.Uint16(reply[typeAt:]) == syscall.NLMSG_ERROR {
		return 0, syscall.Errno(-int32(binary.NativeEndian.Uint32(body)))
	}
	return binary.NativeEndian.Uint32(body[inodeAt:]), nil
}

package distribute

import (
	"net/netip"
	"os"
	"strconv"
	"syscall"
)

// hangUp shuts down the sockets of this worker's server, so that the others find
// it lost. TensorFlow can neither stop that server nor tell peers of a failure.
func hangUp(server netip.AddrPort) {
	files, _ := os.ReadDir("/proc/self/fd") // If this fails, the others wait for their StallTimeout.
	for _, file := range files {
		if fd, err := strconv.Atoi(file.Name()); err == nil && localAddress(fd) == server {
			_ = syscall.Shutdown(fd, syscall.SHUT_RDWR) // TensorFlow still owns the descriptor.
		}
	}
}

// localAddress returns the zero address for a file that is no TCP socket.
func localAddress(fd int) netip.AddrPort {
	if kind, _ := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_TYPE); kind != syscall.SOCK_STREAM {
		return netip.AddrPort{}
	}
	switch address, _ := syscall.Getsockname(fd); address := address.(type) {
	case *syscall.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port))
	case *syscall.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(address.Addr).Unmap(), uint16(address.Port))
	}
	return netip.AddrPort{}
}

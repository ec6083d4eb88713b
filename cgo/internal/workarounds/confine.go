package workarounds

// #include "workarounds.h"
import "C"

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
)

var confining sync.Mutex

// ConfineServer calls start, which starts TensorFlow's server on the port of address, and
// makes that server listen on address alone. It fails if that cannot be done, or was not.
func ConfineServer(address netip.AddrPort, start func() error) error {
	confining.Lock()
	defer confining.Unlock()
	ip := address.Addr().As16()
	if C.tfg_confine((*C.uint8_t)(&ip[0]), C.uint16_t(address.Port())) == 0 {
		return errors.New("this library's server cannot be kept from listening on every interface: a cluster needs Linux and the library of `tfgopher install`")
	}
	err := start()
	if C.tfg_release() == 0 && err == nil {
		return fmt.Errorf("this library's server listens on every interface, not only on %v: end the process, and use the library of `tfgopher install`", address)
	}
	return err
}

package supervisor

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownProgram returns a path to this program that works even if the file has been replaced since the program started.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// askForNamespaces makes the supervisor process 1 in new namespaces. The supervisor is the jail's user inside the
// namespaces, and remains the current user outside them.
func askForNamespaces(attributes *syscall.SysProcAttr, jail *Jail) error {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET |
		unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: jail.User, HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: jail.Group, HostID: os.Getegid(), Size: 1}}
	if jail.User != 0 { // any other user would lose the capabilities that setting up the jail needs
		for capability := range uintptr(unix.CAP_SETFCAP + 1) {
			attributes.AmbientCaps = append(attributes.AmbientCaps, capability)
		}
	}
	return nil
}

// enterJail sets up the namespaces, and returns the listening socket at which the command expects the API server.
func enterJail(jail *Jail) (*os.File, error) {
	if err := enterNewRoot(jail); err != nil {
		return nil, err
	}
	const longestHostname = 63
	if err := unix.Sethostname([]byte(jail.Hostname[:min(len(jail.Hostname), longestHostname)])); err != nil {
		return nil, fmt.Errorf("setting the host name: %w", err)
	}
	if err := configureLoopback(jail.PodIP); err != nil {
		return nil, fmt.Errorf("configuring loopback: %w", err)
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: jail.Port})
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	if err := dropPrivileges(jail.User); err != nil {
		return nil, err
	}
	return listener.File()
}

// configureLoopback also adds the pod's address, for controllers that bind to it.
func configureLoopback(podIP string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()

	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil || podIP == "" {
		return err
	}

	address, err := netip.ParseAddr(podIP)
	if err != nil {
		return err
	}
	if request, err = unix.NewIfreq("lo:pod"); err != nil {
		return err
	}
	// Without the mask, loopback would answer for every other pod's address too.
	for _, step := range []struct {
		ioctl uint
		value []byte
	}{{unix.SIOCSIFADDR, address.AsSlice()}, {unix.SIOCSIFNETMASK, net.CIDRMask(32, 32)}} {
		if err := request.SetInet4Addr(step.value); err != nil {
			return err
		}
		if err := unix.IoctlIfreq(socket, step.ioctl, request); err != nil {
			return err
		}
	}
	return nil
}

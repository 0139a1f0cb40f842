package process

import "syscall"

// sysProcAttr has the kernel kill the child when its parent dies. The child gets its own process
// group, so that Ctrl-C reaches only the parent, which then shuts down in order.
func sysProcAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

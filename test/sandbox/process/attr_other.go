//go:build !linux

package process

import "syscall"

// sysProcAttr leaves the child in its parent's process group. With no parent-death signal on this
// system, that is what ends it on Ctrl-C.
func sysProcAttr() *syscall.SysProcAttr { return nil }

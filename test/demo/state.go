package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

// state is the directory of the checkout's background fleet.
type state string

func openState() (state, error) {
	root, err := tools.RepoRoot()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "fleet")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("creating the fleet's directory: %w", err)
	}
	return state(dir), nil
}

func (s state) fleetDir() string    { return filepath.Join(string(s), "clusters") }
func (s state) logPath() string     { return filepath.Join(string(s), "serve.log") }
func (s state) summaryPath() string { return filepath.Join(string(s), "summary.txt") }
func (s state) socketPath() string  { return filepath.Join(string(s), "control.sock") }

// clear removes all but the lock.
func (s state) clear() error {
	if err := errors.Join(os.RemoveAll(s.summaryPath()), os.RemoveAll(s.socketPath()), os.RemoveAll(s.fleetDir()), os.RemoveAll(s.logPath())); err != nil {
		return fmt.Errorf("removing the fleet's files: %w", err)
	}
	return nil
}

// lock makes this process the fleet's owner. The kernel forgets that when the process ends, so
// unlike a PID file it never names a stranger.
func (s state) lock() (unlock func(), err error) {
	file, err := s.openLock()
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		return nil, fmt.Errorf("another fleet is running in %s: %w", s, errors.Join(err, file.Close()))
	}
	return func() { _ = file.Close() }, nil // Nothing was written to it.
}

// owner returns the ID of the process that runs the fleet, or 0 if there is none.
func (s state) owner() (int, error) {
	file, err := s.openLock()
	if err != nil {
		return 0, err
	}
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := errors.Join(syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock), file.Close()); err != nil {
		return 0, fmt.Errorf("reading the fleet's lock: %w", err)
	}
	if lock.Type == syscall.F_UNLCK {
		return 0, nil
	}
	return int(lock.Pid), nil
}

func (s state) openLock() (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(string(s), "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the fleet's lock: %w", err)
	}
	return file, nil
}

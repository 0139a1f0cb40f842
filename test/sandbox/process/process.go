// Package process runs the sandbox's child processes, each with a log file.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	stopGracePeriod = 10 * time.Second
	pollInterval    = 50 * time.Millisecond
	logTailLines    = 15
)

// Spec describes a program to run.
type Spec struct {
	// Name identifies the process in errors, and names its log file.
	Name string
	// Path is the program to run.
	Path string
	// Args are its arguments, without the program's name.
	Args []string
	// Env holds its KEY=VALUE variables. Only PATH and TMPDIR are inherited, so that a child
	// never finds the user's own kubeconfig, proxy or cluster.
	Env []string
	// Dir is its working and home directory, and holds its log. It is created if need be.
	Dir string
}

// Process is a child process that can be stopped and started again. It is safe for concurrent use.
type Process struct {
	spec Spec

	mu      sync.Mutex
	current *run
}

// run is one execution of a Process.
type run struct {
	process *os.Process
	done    chan struct{}
	err     error // set before done is closed
}

func (r *run) exited() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Start runs a program. On Linux it is killed when this process ends, however that happens.
func Start(spec Spec) (*Process, error) {
	p := &Process{spec: spec}
	if err := p.Start(); err != nil {
		return nil, err
	}
	return p, nil
}

// Start runs the program again after it has ended, appending to its log.
// It does nothing if the program is running.
func (p *Process) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && !p.current.exited() {
		return nil
	}
	if err := os.MkdirAll(p.spec.Dir, 0o700); err != nil {
		return err
	}
	logFile, err := os.OpenFile(p.LogPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = logFile.Close() }() // The child writes to its own copy.

	cmd := exec.Command(p.spec.Path, p.spec.Args...)
	cmd.Dir = p.spec.Dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir(), "HOME=" + p.spec.Dir}, p.spec.Env...)
	cmd.Stdout, cmd.Stderr = logFile, logFile
	cmd.SysProcAttr = sysProcAttr()

	next := &run{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal is tied to the thread that forked, so keep that thread alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			next.err = cmd.Wait()
			close(next.done)
		}
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("starting %s: %w", p.spec.Name, err)
	}
	next.process = cmd.Process
	p.current = next
	return nil
}

func (p *Process) run() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

// PID returns the process ID of the latest start.
func (p *Process) PID() int { return p.run().process.Pid }

// Running reports whether the program has not ended. A paused program is running.
func (p *Process) Running() bool { return !p.run().exited() }

// Done returns a channel that is closed when the latest start ends.
func (p *Process) Done() <-chan struct{} { return p.run().done }

// Stop asks the program to end, kills it if it takes too long, and waits until it is gone.
func (p *Process) Stop() {
	r := p.run()
	// Signals fail only if the process has already ended.
	_ = r.process.Signal(syscall.SIGTERM)
	_ = r.process.Signal(syscall.SIGCONT)
	select {
	case <-r.done:
	case <-time.After(stopGracePeriod):
		p.Kill()
	}
}

// Kill ends the program at once, as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	r := p.run()
	_ = r.process.Kill() // It fails only if the process has already ended.
	select {
	case <-r.done:
	case <-time.After(stopGracePeriod):
	}
}

// Restart kills the program and starts it again.
func (p *Process) Restart() error {
	p.Kill()
	return p.Start()
}

// Pause freezes the program. Its connections stay open, but nothing answers on them.
func (p *Process) Pause() error { return p.run().process.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() error { return p.run().process.Signal(syscall.SIGCONT) }

// LogPath returns the file that has the program's standard output and standard error.
func (p *Process) LogPath() string { return filepath.Join(p.spec.Dir, p.spec.Name+".log") }

// Logs returns all that the program has written, over all of its starts.
func (p *Process) Logs() (string, error) {
	data, err := os.ReadFile(p.LogPath())
	return string(data), err
}

// Await polls ready until it returns nil. It fails, quoting the end of the log, if the program
// ends first or the timeout passes.
func (p *Process) Await(ctx context.Context, timeout time.Duration, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r := p.run()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-r.done:
			return fmt.Errorf("%s ended before it was ready: %w\n%s", p.spec.Name, errors.Join(r.err, err), p.LogTail(logTailLines))
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w: %w\n%s", p.spec.Name, ctx.Err(), err, p.LogTail(logTailLines))
		case <-time.After(pollInterval):
		}
	}
}

// LogTail returns the last lines of the log, under a line that names the file.
func (p *Process) LogTail(count int) string {
	logs, err := p.Logs()
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(logs), "\n")
	return fmt.Sprintf("end of %s:\n%s", p.LogPath(), strings.Join(lines[max(0, len(lines)-count):], "\n"))
}

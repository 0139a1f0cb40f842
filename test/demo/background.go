package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	// serveCommand is what up runs in the background. The simulators live in that process.
	serveCommand = "serve"
	// progressFD is the pipe on which serve tells up how it is doing. It is closed once there is no more to tell.
	progressFD = 3

	// upTimeout allows for building the programs with a cold cache.
	upTimeout   = 30 * time.Minute
	downTimeout = 2 * time.Minute
)

// up starts a fleet that outlives this process, unless one is running, and says how to reach it.
func up(ctx context.Context) error {
	s, err := openState()
	if err != nil {
		return err
	}
	pid, err := s.owner()
	if err != nil {
		return err
	}
	if pid == 0 {
		if err := spawn(ctx, s); err != nil {
			return err
		}
	} else {
		fmt.Println("A fleet is already running.")
	}
	summary, err := os.ReadFile(s.summaryPath())
	if err != nil {
		return fmt.Errorf("the fleet is still starting; try again later: %w", err)
	}
	fmt.Print(string(summary))
	return nil
}

// spawn runs serve in a session of its own, and relays its progress until the fleet is up.
func spawn(ctx context.Context, s state) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("locating this program: %w", err)
	}
	if err := s.clear(); err != nil {
		return err
	}
	log, err := os.Create(s.logPath())
	if err != nil {
		return fmt.Errorf("creating a log: %w", err)
	}
	progress, progressWriter, err := os.Pipe()
	if err != nil {
		return fmt.Errorf("creating a pipe: %w", errors.Join(err, log.Close()))
	}
	cmd := exec.Command(self, serveCommand)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{progressWriter}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), progressWriter.Close(), log.Close()); err != nil {
		return fmt.Errorf("starting the fleet's process: %w", err)
	}

	ctx, cancel := context.WithTimeout(ctx, upTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() {
		// Both fail only if there is nothing left to wait for.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = progress.SetReadDeadline(time.Now().Add(downTimeout))
	})
	_, err = io.Copy(os.Stdout, progress)
	if !keep() {
		return fmt.Errorf("starting the fleet: %w", ctx.Err())
	}
	if err != nil {
		return fmt.Errorf("relaying the fleet's progress: %w", err)
	}
	if _, err := os.Stat(s.summaryPath()); err != nil {
		reason, err := os.ReadFile(s.logPath())
		return errors.Join(fmt.Errorf("the fleet did not start; the logs are in %s\n%s", s, reason), err)
	}
	return nil
}

// serve runs the fleet until it is told to stop. If it fails, the pipe closes only as the process
// exits, so that up finds the reason in the log.
func serve(ctx context.Context) error {
	syscall.CloseOnExec(progressFD)
	progress := os.NewFile(progressFD, "progress")
	s, err := openState()
	if err != nil {
		return err
	}
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()

	d := &demo{narrator: newNarrator(progress)}
	err = d.setUp(ctx, s.fleetDir())
	if err == nil {
		err = acceptCommands(ctx, s, d.fleet)
	}
	if err == nil {
		err = d.announce(s)
	}
	if err == nil {
		if err = progress.Close(); err == nil {
			<-ctx.Done()
		}
	}
	d.stop()
	if ctx.Err() != nil {
		return s.clear()
	}
	return err
}

// announce writes how to reach the fleet.
func (d *demo) announce(s state) error {
	toolsDir, err := tools.Dir()
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\nKubeconfigs:\n  %-7s %s\n", "hub", d.fleet.Hub.Kubeconfig)
	for _, c := range d.fleet.Clusters {
		fmt.Fprintf(&text, "  %-7s %s\n", c.Name, c.Kubeconfig)
	}
	fmt.Fprintf(&text, "\nTry:\n  export KUBECONFIG=%q PATH=\"$PATH:%s\"\n  kubectl get gitopstargets -A\n", d.fleet.Hub.Kubeconfig, toolsDir)
	fmt.Fprintf(&text, "  make sandbox-publish RELEASE=%s\n  make sandbox-break RELEASE=%s\n", fleet.NextLatestVersion, fleet.BrokenVersion)
	fmt.Fprintf(&text, "  make sandbox-offline CLUSTER=%[1]s\n  make sandbox-online CLUSTER=%[1]s\n", devClusters[1])
	fmt.Fprint(&text, "\nLogs are next to each kubeconfig. `make sandbox-down` removes the fleet.\n")
	return os.WriteFile(s.summaryPath(), []byte(text.String()), 0o600)
}

// down stops the fleet that up started, if there is one, and removes its files.
func down(ctx context.Context) error {
	s, err := openState()
	if err != nil {
		return err
	}
	pid, err := s.owner()
	if err != nil {
		return err
	}
	if pid == 0 {
		fmt.Println("No fleet is running.")
		return s.clear()
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return fmt.Errorf("stopping process %d: %w", pid, err)
	}
	err = kube.Await(ctx, downTimeout, "the fleet to stop", func(context.Context) error {
		pid, err := s.owner()
		if err == nil && pid != 0 {
			return fmt.Errorf("process %d is still running", pid)
		}
		return err
	})
	if err != nil {
		return err
	}
	fmt.Println("The fleet is gone.")
	return s.clear()
}

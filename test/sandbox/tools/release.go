package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Release is the add-on as it was at an earlier commit.
type Release struct {
	// Programs is a directory with its manager and agent.
	Programs string
	// Chart is the directory of its chart.
	Chart string
}

// BuildRelease builds a commit of this repository, and keeps the result in bin/releases for the next call.
func BuildRelease(ctx context.Context, commit string) (Release, error) {
	root, err := RepoRoot()
	if err != nil {
		return Release{}, err
	}
	dir := filepath.Join(root, "bin", "releases", commit)
	if _, err = os.Stat(dir); errors.Is(err, os.ErrNotExist) {
		err = buildRelease(ctx, root, commit, dir)
	}
	return Release{Programs: dir, Chart: filepath.Join(dir, "chart")}, err
}

// buildRelease creates dir only once everything is built.
func buildRelease(ctx context.Context, root, commit, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, goTimeout)
	defer cancel()
	run := func(in, name string, args ...string) error {
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir = in
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
		return nil
	}
	if err := run(root, "git", "cat-file", "-e", commit+"^{commit}"); err != nil {
		return fmt.Errorf("this checkout does not have commit %s; in a shallow clone, run `git fetch --unshallow`: %w", commit, err)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	source, err := os.MkdirTemp(filepath.Dir(dir), ".source-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(source) }()
	archive, out := filepath.Join(source, "source.tar"), filepath.Join(source, "out")
	if err := run(root, "git", "archive", "--output", archive, commit); err != nil {
		return err
	}
	if err := run(source, "tar", "-xf", archive); err != nil {
		return err
	}
	if err := run(source, "go", "build", "-buildvcs=false", "-o", "out/", "./cmd/manager", "./cmd/agent"); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(source, "charts", "gitops-policy-addon"), filepath.Join(out, "chart")); err != nil {
		return err
	}
	return os.Rename(out, dir)
}

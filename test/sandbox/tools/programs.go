package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// ProgramsDirEnv names the environment variable that points at a directory of prebuilt programs,
// to be run instead of building the checkout's.
const ProgramsDirEnv = "SANDBOX_PROGRAMS_DIR"

var (
	buildMu sync.Mutex
	built   = map[string]string{}
)

// Program returns the path of one of the add-on's own programs, such as "manager" or "agent".
// The first call for a name in each process builds ./cmd/NAME.
func Program(ctx context.Context, name string) (string, error) {
	if dir := os.Getenv(ProgramsDirEnv); dir != "" {
		path, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		if _, err := exec.LookPath(path); err != nil {
			return "", fmt.Errorf("%s has no %s: %w", ProgramsDirEnv, name, err)
		}
		return path, nil
	}

	buildMu.Lock()
	defer buildMu.Unlock()
	if path, ok := built[name]; ok {
		return path, nil
	}
	root, err := RepoRoot()
	if err != nil {
		return "", err
	}
	// With a fixed output path, the go command does not link a program that is up to date.
	path := filepath.Join(root, "bin", "sandbox", name)
	if _, err := runGo(ctx, ".", "build", "-o", path, "./cmd/"+name); err != nil {
		return "", err
	}
	built[name] = path
	return path, nil
}

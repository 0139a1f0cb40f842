// Package tools locates what the sandbox runs: the programs that "make tools" installs, the
// add-on's own programs, and files in this repository and in its Go dependencies.
package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// DirEnv names the environment variable that overrides where the tools are installed.
const DirEnv = "SANDBOX_TOOLS_DIR"

// goTimeout allows for a cold module and build cache on a small machine.
const goTimeout = 15 * time.Minute

// Dir returns the directory that "make tools" installs into.
func Dir() (string, error) {
	if dir := os.Getenv(DirEnv); dir != "" {
		return filepath.Abs(dir)
	}
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("locating the tools (set %s): %w", DirEnv, err)
		}
		cache = filepath.Join(home, ".cache")
	}
	return filepath.Join(cache, "gitops-policy-addon", "bin"), nil
}

// Find returns the path of an installed tool, such as "etcd" or "helm".
func Find(name string) (string, error) {
	dir, err := Dir()
	if err != nil {
		return "", err
	}
	path, err := exec.LookPath(filepath.Join(dir, name))
	if err != nil {
		return "", fmt.Errorf("%s is not installed; run `make tools`: %w", name, err)
	}
	return path, nil
}

// RepoRoot returns the root of the checkout that holds the working directory.
func RepoRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "test", "tools", "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("the sandbox must be run from inside the repository")
		}
		dir = parent
	}
}

// ModuleDir returns the source directory of a dependency of the tests.
func ModuleDir(ctx context.Context, module string) (string, error) {
	return moduleDir(ctx, "test", module)
}

// ToolModuleDir returns the source directory of a module that a tool is built from.
func ToolModuleDir(ctx context.Context, module string) (string, error) {
	return moduleDir(ctx, filepath.Join("test", "tools"), module)
}

// OperatorModuleDir returns the source directory of a module that the GitOps operator is built from.
func OperatorModuleDir(ctx context.Context, module string) (string, error) {
	return moduleDir(ctx, filepath.Join("test", "tools", "gitopsoperator"), module)
}

func moduleDir(ctx context.Context, from, module string) (string, error) {
	out, err := runGo(ctx, from, "mod", "download", "-json", module)
	if err != nil {
		return "", err
	}
	var download struct{ Dir string }
	if err := json.Unmarshal(out, &download); err != nil {
		return "", fmt.Errorf("locating module %s: %w", module, err)
	}
	return download.Dir, nil
}

// runGo runs the go command in a directory given relative to the repository's root.
func runGo(ctx context.Context, dir string, args ...string) ([]byte, error) {
	root, err := RepoRoot()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, goTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = filepath.Join(root, dir)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return out, nil
}

// Package gitrepo makes a local Git repository for the sandbox's Argo CD to read.
package gitrepo

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// Files maps a path in the repository to its content. Empty content removes the file or folder.
type Files map[string]string

// Read returns the files under a directory, with their paths placed under a folder.
func Read(dir, folder string) (Files, error) {
	files, source := Files{}, os.DirFS(dir)
	return files, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, name)
		files[path.Join(folder, name)] = string(content)
		return err
	})
}

// Repository is a bare repository whose default branch is main. Its branches share no history.
type Repository struct {
	// URL is the repository's file:// URL.
	URL string

	dir string
}

// New creates an empty repository in a directory, given by its absolute path.
func New(ctx context.Context, dir string) (*Repository, error) {
	bare := filepath.Join(dir, "origin.git")
	_, err := git(ctx, bare, "init", "--bare", "--initial-branch=main")
	return &Repository{URL: "file://" + bare, dir: dir}, err
}

// Commit changes files on a branch, which it creates if need be, and returns the commit's hash.
func (r *Repository) Commit(ctx context.Context, branch string, files Files) (string, error) {
	tree := filepath.Join(r.dir, "branches", branch)
	for name, content := range files {
		if err := write(filepath.Join(tree, name), content); err != nil {
			return "", err
		}
	}
	for _, args := range [][]string{
		{"init"},
		{"add", "--all"},
		{"-c", "user.name=sandbox", "-c", "user.email=sandbox@example.com", "commit", "--allow-empty", "--message=Change " + branch},
		{"push", r.URL, "HEAD:refs/heads/" + branch},
	} {
		if _, err := git(ctx, tree, args...); err != nil {
			return "", err
		}
	}
	return git(ctx, tree, "rev-parse", "HEAD")
}

func write(name, content string) error {
	if content == "" {
		return os.RemoveAll(name)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, []byte(content), 0o600)
}

// git runs in a directory, which it creates, with none of the user's settings.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

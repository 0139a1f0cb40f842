package kube

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const commandTimeout = 10 * time.Minute

// Kubectl runs kubectl as an administrator and returns its standard output.
// If it fails, the error has its standard error.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return c.runTool(ctx, "kubectl", args)
}

// Helm is like Kubectl, for helm.
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	return c.runTool(ctx, "helm", args)
}

func (c *Cluster) runTool(ctx context.Context, tool string, args []string) (string, error) {
	path, err := tools.Find(tool)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	// None of the user's own settings may point the command at another cluster.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Dir, "KUBECONFIG=" + c.Kubeconfig}
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", tool, strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), err
}

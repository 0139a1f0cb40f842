package process

import (
	"os"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

// StartTool runs one of the programs that "make tools" installs, logging to a file in dir.
func StartTool(tool, dir string, env []string, args ...string) (*Process, error) {
	path, err := tools.Find(tool)
	if err != nil {
		return nil, err
	}
	if percent := os.Getenv("SANDBOX_GOGC"); percent != "" {
		env = append([]string{"GOGC=" + percent}, env...)
	}
	return Start(Spec{Name: tool, Path: path, Args: args, Env: env, Dir: dir})
}

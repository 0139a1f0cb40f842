package cli

import (
	"errors"
	"fmt"
)

// The exit codes.
const (
	// ExitOK means that all is well.
	ExitOK = 0
	// ExitFailed means that the command could not do its work.
	ExitFailed = 1
	// ExitUsage means that the command line is wrong.
	ExitUsage = 2
	// ExitBadAnswer means that the command worked, and the answer is bad.
	ExitBadAnswer = 3
	// ExitTimeout means that a wait ran out of time.
	ExitTimeout = 4
)

// exitError is an error with an exit code. Any other error exits with ExitFailed.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// errBadAnswer exits with ExitBadAnswer and prints nothing, for a command whose output says it all.
var errBadAnswer = exitErrorf(ExitBadAnswer, "")

func exitErrorf(code int, format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), code}
}

func usageErrorf(format string, args ...any) error { return exitErrorf(ExitUsage, format, args...) }

func exitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return ExitFailed
}

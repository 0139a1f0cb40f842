// Package exit has the plugin's exit codes, and the errors that carry them.
package exit

import (
	"errors"
	"fmt"
)

// The exit codes.
const (
	// OK means that all is well.
	OK = 0
	// Failed means that the command could not do its work.
	Failed = 1
	// Usage means that the command line is wrong.
	Usage = 2
	// BadAnswer means that the command worked, and the answer is bad.
	BadAnswer = 3
	// Timeout means that a wait ran out of time.
	Timeout = 4
)

// exitError is an error with an exit code. Any other error exits with Failed.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// ErrBadAnswer exits with BadAnswer and prints nothing, for a command whose output says it all.
var ErrBadAnswer = Errorf(BadAnswer, "")

// Errorf returns an error that exits with a code.
func Errorf(code int, format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), code}
}

// Usagef returns an error that exits with Usage.
func Usagef(format string, args ...any) error { return Errorf(Usage, format, args...) }

// Code returns the exit code for an error.
func Code(err error) int {
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	return Failed
}

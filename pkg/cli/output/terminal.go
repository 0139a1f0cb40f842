package output

import (
	"os"

	"golang.org/x/term"
)

// Terminal returns the file descriptor of a stream, if that is a terminal.
func Terminal(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

package process

import (
	"fmt"
	"os"
	"strings"
)

// Memory returns a process's resident memory, and the most that it has had, in bytes.
// It reads /proc, so it works only on Linux.
func Memory(pid int) (resident, peak int64, err error) {
	if resident, err = statusBytes(pid, "VmRSS"); err != nil {
		return 0, 0, err
	}
	peak, err = statusBytes(pid, "VmHWM")
	return resident, peak, err
}

// AnonymousMemory returns the bytes of a process's heap and stacks that are resident. The rest of
// its resident memory is the program's file, whose pages the kernel maps and drops as it likes.
func AnonymousMemory(pid int) (int64, error) { return statusBytes(pid, "RssAnon") }

// statusBytes reads a line such as "VmRSS:  1234 kB". A process that has exited has none.
func statusBytes(pid int, field string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, fmt.Errorf("reading the memory of process %d: %w", pid, err)
	}
	_, value, found := strings.Cut(string(status), "\n"+field+":")
	if !found {
		return 0, fmt.Errorf("the status of process %d has no %s", pid, field)
	}
	var kibibytes int64
	if _, err := fmt.Sscanf(value, "%d kB", &kibibytes); err != nil {
		return 0, fmt.Errorf("reading %s of process %d: %w", field, pid, err)
	}
	return kibibytes << 10, nil
}

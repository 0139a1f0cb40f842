package process

import (
	"fmt"
	"os"
	"strings"
)

// Memory returns a process's resident memory, and the most that it has had, in bytes.
// It reads /proc, so it works only on Linux.
func Memory(pid int) (resident, peak int64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, 0, fmt.Errorf("reading the memory of process %d: %w", pid, err)
	}
	if resident, err = statusBytes(string(status), "VmRSS"); err == nil {
		peak, err = statusBytes(string(status), "VmHWM")
	}
	if err != nil {
		return 0, 0, fmt.Errorf("reading the memory of process %d: %w", pid, err)
	}
	return resident, peak, nil
}

// statusBytes reads a line such as "VmRSS:  1234 kB". A process that has exited has none.
func statusBytes(status, field string) (int64, error) {
	_, value, found := strings.Cut(status, "\n"+field+":")
	if !found {
		return 0, fmt.Errorf("its status has no %s", field)
	}
	var kibibytes int64
	if _, err := fmt.Sscanf(value, "%d kB", &kibibytes); err != nil {
		return 0, fmt.Errorf("%s: %w", field, err)
	}
	return kibibytes << 10, nil
}

package hub_test

import (
	"fmt"
	"testing"
)

// reportGoal reports a figure that should be at most a goal, and prints by how much it is missed. It does
// not use the benchmark's log, of which only the first lines are shown.
func reportGoal(b *testing.B, unit string, value, goal float64) {
	b.ReportMetric(value, unit)
	verdict := "met"
	if value > goal {
		verdict = fmt.Sprintf("MISSED by %.0f%%", 100*(value/goal-1))
	}
	fmt.Printf("%-28s %7.2f   goal %5.2f   %s\n", unit, value, goal, verdict)
}

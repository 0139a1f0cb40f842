package status

import (
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const barWidth = 30

// follow shows the policies until it is interrupted. It reads no targets, so its cost does not
// grow with the fleet.
func (o *statusOptions) follow(ctx context.Context, c client.Reader) error {
	var last []policySummary
	screen := &liveScreen{out: o.Out}
	fd, live := output.Terminal(o.Out)
	live = live && os.Getenv("TERM") != "dumb"

	err := read.Poll(ctx, func(err error) {
		output.Printf(o.ErrOut, "warning: %s; trying again\n", output.Clean(err.Error()))
		screen.drawn = 0
	}, func(ctx context.Context) (bool, error) {
		policies, err := o.policies(ctx, c)
		if err != nil {
			return false, err
		}
		noManager, err := checkManager(ctx, o.Env, c)
		if err != nil {
			return false, err
		}
		before := last
		last = summarisePolicies(policies, noManager)
		switch {
		case reflect.DeepEqual(before, last):
		case o.format == output.YAML:
			output.Printf(o.Out, "---\n")
			fallthrough
		case o.format == output.JSON:
			err = o.format.Print(o.Out, fleetReport{Manager: noManager, Policies: last}, nil)
		case live:
			width, height, _ := term.GetSize(fd) // The size is then zero, which draw allows for.
			err = screen.draw(progressFrame(last), width, height)
		default:
			for _, line := range changedLines(before, last) {
				_, err = fmt.Fprintln(o.Out, time.Now().Format(time.TimeOnly), line)
			}
		}
		return err != nil, err
	})
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// liveScreen draws each frame over the one before.
type liveScreen struct {
	out   io.Writer
	drawn int
}

// draw cuts a frame to the terminal's size, since a line that wraps or scrolls away cannot be erased.
func (s *liveScreen) draw(lines []string, width, height int) error {
	if width < 2 || height < 2 {
		width, height = 80, 24
	}
	var b strings.Builder
	if s.drawn > 0 {
		output.Printf(&b, "\x1b[%dA\r\x1b[J", s.drawn)
	}
	s.drawn = min(len(lines), height-1)
	for _, line := range lines[:s.drawn] {
		output.Printf(&b, "%s\n", text.Clean(line, width-1))
	}
	_, err := io.WriteString(s.out, b.String())
	return err
}

func progressFrame(policies []policySummary) []string {
	if len(policies) == 0 {
		return []string{"No GitOpsPolicy was found."}
	}
	var lines []string
	for _, p := range policies {
		lines = append(lines, p.Policy+"  "+p.versionsText(), "  "+p.progressBar()+" "+p.progressText())
		for _, stage := range p.stageTexts() {
			lines = append(lines, "  "+stage)
		}
		lines = append(lines, "  "+p.Message)
	}
	return lines
}

// changedLines returns a line for each policy that reads differently than before.
func changedLines(before, after []policySummary) []string {
	var lines []string
	for _, p := range after {
		if !slices.ContainsFunc(before, func(old policySummary) bool { return old.Policy == p.Policy && old.line() == p.line() }) {
			lines = append(lines, p.line())
		}
	}
	for _, old := range before {
		if !slices.ContainsFunc(after, func(p policySummary) bool { return p.Policy == old.Policy }) {
			lines = append(lines, output.Clean(old.Policy+": deleted"))
		}
	}
	return lines
}

func (p policySummary) line() string {
	line := p.Policy + ": " + strings.Join(append([]string{p.progressText()}, p.stageTexts()...), ", ")
	if len(p.Versions) > 0 {
		line += "; " + p.versionsText()
	}
	return output.Clean(line + "; " + p.Message)
}

func (p policySummary) progressText() string {
	progress := fmt.Sprintf("%d/%d Compliant", p.Clusters.Compliant, p.Clusters.Total)
	if p.Rollout != nil {
		progress += ", rollout " + p.rolloutText()
	}
	if p.Compliant == v1alpha1.ComplianceUnknown {
		progress += ", Unknown (" + p.Reason + ")"
	}
	return progress
}

// progressBar draws the rollout, or else compliance: # is done, > under way, ! failed and . waiting.
func (p policySummary) progressBar() string {
	counts := []int32{p.Clusters.Compliant, p.Clusters.Pending, p.Clusters.NonCompliant, p.Clusters.Unknown}
	if r := p.Rollout; r != nil {
		counts = []int32{r.Done, r.InProgress, r.Failed, r.Waiting}
	}
	// Each kind that occurs gets at least one cell, so that one failure in thousands shows.
	total, spare := 0, barWidth
	for _, count := range counts {
		if count > 0 {
			total, spare = total+int(count), spare-1
		}
	}
	bar, sum, used := "", 0, 0
	for i, count := range counts {
		if count > 0 {
			sum += int(count)
			share := sum*spare/total - used
			bar, used = bar+strings.Repeat("#>!."[i:i+1], 1+share), used+share
		}
	}
	return fmt.Sprintf("[%-*s]", barWidth, bar)
}

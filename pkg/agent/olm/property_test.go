package olm_test

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
)

var (
	seeds     = flag.Uint64("seeds", 2000, "how many random histories the property test plays")
	firstSeed = flag.Uint64("seed", 1, "the first of them; with -seeds=1, a failure comes with its whole history")
)

const (
	// quietTime outlasts every retry and the patience.
	quietTime = 25 * time.Minute
	resync    = 15 * time.Minute
	// maxSettling is far more rounds than the longest chain of upgrades and retries takes.
	maxSettling = 1500
)

func TestRandomHistoriesKeepThePolicyAndSettle(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := newWorld(seed)
		w.misbehave()
		w.settle()
		if *seeds == 1 {
			t.Log(strings.Join(w.trace, "\n"))
		}
		assert.Empty(t, w.violation, "replay with -run RandomHistories -seeds=1 -seed=%d", seed)
	}
}

func emptyWorld(seed uint64) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0)), now: epoch.Add(-time.Hour), history: []store{{}}}
	w.olm = olmState{form: planForm(w.rand.IntN(int(planForms))), changes: map[string][]change{}}
	for _, catalog := range []string{redhat, mirror, unrelated} {
		w.submit(action.VerbCreate, newCatalog(catalog, w.now))
	}
	w.now = epoch
	return w
}

// newWorld gives every second seed a catalog of Red Hat's shape.
func newWorld(seed uint64) *world {
	w := emptyWorld(seed)
	w.content = w.randomContent(seed%2 == 0)
	w.olm.flaky, w.olm.slow = pick(w, 0, 5, 20), pick(w, 0, 0, 70)
	w.logf("releases %v, Red Hat's shape %t, skipping from %v, published %v, index %t",
		w.content.releases, w.content.redHat, w.content.skipsFrom, w.content.published, w.content.indexed)
	if w.chance(50) {
		w.subscribe(pick(w, w.content.channel(gitops, redhat, "")...))
	}
	if w.chance(35) {
		w.subscribe(otherReleases[0])
	}
	w.editPolicy(policyEdits...)
	w.catchUp(0)
	return w
}

// tick lets time pass. Unless OLM is slow, it finishes the writes of a resolution first.
func (w *world) tick(d time.Duration) {
	for slow := w.chance(w.olm.slow); !slow && len(w.olm.writes) > 0; {
		w.syncNamespace()
	}
	before := w.now
	w.now = w.now.Add(d)
	w.olm.queued = w.olm.queued || !before.Truncate(resync).Equal(w.now.Truncate(resync))
}

// due reports whether anything would wake the agent.
func (w *world) due() bool {
	recheck := w.agent.last.RecheckAt
	return w.agent.idleAt != len(w.history) || !recheck.IsZero() && !recheck.After(w.now)
}

func (w *world) wakeAgent(faults int) bool {
	if !w.due() {
		return false
	}
	busy := w.reconcile(faults)
	w.agent.idleAt = len(w.history)
	for _, seen := range w.agent.seen {
		if busy || seen != len(w.history)-1 {
			w.agent.idleAt = 0
		}
	}
	return busy
}

// misbehave interleaves everyone at random.
func (w *world) misbehave() {
	faults, meddlers := pick(w, 0, 5, 15), pick(w, 2, 4, 10)
	for steps := w.rand.IntN(300); steps > 0 && w.violation == ""; steps-- {
		switch n := w.rand.IntN(100); {
		case n < meddlers:
			pick(w, meddling...)(w)
		case n < 22:
			w.tick(pick(w, 300*time.Millisecond, time.Second, 4*time.Second, 4*time.Second, time.Minute, 11*time.Minute))
		case n < 45:
			w.wakeAgent(faults)
		default:
			w.stepOLM()
		}
	}
}

// stepOLM makes one step of a controller that has something to do, if any has.
func (w *world) stepOLM() bool {
	first := w.rand.IntN(len(controllers))
	for i := range controllers {
		if controllers[(first+i)%len(controllers)](w) {
			return true
		}
	}
	return false
}

// settle ends the faults, and runs until nothing has been written for a long time. The agent wakes
// only for a change, or when it has asked to.
func (w *world) settle() {
	w.olm.flaky, w.olm.slow = 0, 0
	if len(w.catalogsDown()) > 0 {
		w.connectCatalogs(false, "")
	}
	w.editPolicy(func(_ *world, p *policy) { p.enforce = true })
	written, quietSince := 0, w.now
	for range maxSettling {
		if w.violation != "" {
			return
		}
		busy := w.stepOLM()
		for busy && w.chance(70) {
			w.stepOLM()
		}
		if w.wakeAgent(0) || busy {
			continue
		}
		if written != len(w.history) {
			written, quietSince = len(w.history), w.now
		}
		if w.now.Sub(quietSince) >= quietTime {
			w.judgeRest()
			w.judgeOutage()
			return
		}
		wait := resync
		if recheck := w.agent.last.RecheckAt; !recheck.IsZero() {
			wait = min(wait, max(recheck.Sub(w.now), time.Millisecond))
		}
		w.tick(wait)
	}
	w.require(false, "the agent does not settle")
}

package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// fightWrites is how often the same write is made before the agent backs off.
	fightWrites = 5
	// fightMemory is how long a write must stay in place to reset the count. It is also the first back-off.
	fightMemory = 10 * time.Minute
	// maxDoublings makes the longest back-off a little over five hours.
	maxDoublings = 5
)

var timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+][\d:]+)`)

// fights detects fights: repeats of the same write, which mean that another writer keeps undoing it.
type fights struct {
	uid        types.UID
	generation int64
	writes     map[[sha256.Size]byte]*fight
	failed     failedWrites
}

type fight struct {
	count int
	last  time.Time
	rival string
}

// resume is when the write may next be made.
func (f *fight) resume() time.Time {
	if f.count < fightWrites {
		return f.last
	}
	return f.last.Add(fightMemory << min(f.count-fightWrites, maxDoublings))
}

// resetOnChange forgets all fights and failed writes when the spec changes.
func (f *fights) resetOnChange(install *v1alpha1.GitOpsInstall) {
	if f.writes == nil || f.uid != install.UID || f.generation != install.Generation {
		*f = fights{install.UID, install.Generation, map[[sha256.Size]byte]*fight{}, failedWrites{}}
	}
}

func (f *fights) recordWrite(act action.Action, now time.Time) {
	maps.DeleteFunc(f.writes, func(_ [sha256.Size]byte, old *fight) bool { return now.Sub(old.resume()) > fightMemory })
	key, count := fingerprint(act), 1
	if old := f.writes[key]; old != nil {
		count += old.count
	}
	delete(f.failed, key)
	f.writes[key] = &fight{count: count, last: now}
}

// backingOff returns the fight that an action would continue, or nil if the action may be made now.
func (f *fights) backingOff(act action.Action, now time.Time) *fight {
	if old := f.writes[fingerprint(act)]; old != nil && old.count >= fightWrites && now.Before(old.resume()) {
		return old
	}
	return nil
}

// blocksAll reports whether the agent is backing off from the first action, and so will make none of them.
func (f *fights) blocksAll(actions []action.Action, now time.Time) bool {
	return len(actions) > 0 && f.backingOff(actions[0], now) != nil
}

// fingerprint identifies a write. It ignores timestamps, so that a repeat has the same fingerprint.
func fingerprint(act action.Action) [sha256.Size]byte {
	if obj := act.Object; act.Verb == action.VerbApply {
		// Ignore which fields were undone. The annotations include a digest of the manifest.
		identity := fmt.Append(nil, obj.GetObjectKind().GroupVersionKind(), client.ObjectKeyFromObject(obj), obj.GetAnnotations())
		return sha256.Sum256(timestamps.ReplaceAll(identity, nil))
	}
	var content []byte
	// An object that cannot be encoded cannot be written either, so its fingerprint does not matter.
	if act.Before != nil {
		content, _ = client.MergeFrom(act.Before).Data(act.Object)
	} else if act.Verb == action.VerbCreate {
		content, _ = json.Marshal(act.Object)
	}
	return sha256.Sum256(append(timestamps.ReplaceAll(content, nil), act.What...))
}

// rivalFinding reports a fight, and names the other writer. The informers drop managed fields, so it reads them live,
// once for each fight.
func (r *reconciler) rivalFinding(ctx context.Context, f *fight, act action.Action) action.Finding {
	if f.rival == "" {
		f.rival = "another controller"
		if writer := r.lastWriter(ctx, act); writer != "" {
			f.rival = "field manager " + writer
		}
	}
	return action.NewFinding(action.Blocked, v1alpha1.ReasonRivalOwner,
		"%s keeps undoing the agent's change (%s), so the agent has backed off until %s; stop that writer, or make the policy agree with it",
		f.rival, act.What, f.resume().UTC().Format(time.RFC3339))
}

func (r *reconciler) lastWriter(ctx context.Context, act action.Action) string {
	kind, err := r.client.GroupVersionKindFor(act.Object)
	if err != nil {
		return ""
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err = r.client.List(ctx, list, client.InNamespace(act.Object.GetNamespace()),
		client.MatchingFields{metav1.ObjectNameField: act.Object.GetName()})
	if err != nil || len(list.Items) == 0 {
		return ""
	}
	others := slices.DeleteFunc(list.Items[0].ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == Name || e.Manager == objects.Manager || e.Time == nil || (e.Subresource != "") != (act.Verb == action.VerbPatchStatus)
	})
	if len(others) == 0 {
		return ""
	}
	// The times are in whole seconds. On a tie, prefer the writer that is not OLM, which relabels any object that it
	// sees change.
	rank := func(e metav1.ManagedFieldsEntry) int64 {
		if e.Manager == "olm" || e.Manager == "catalog" {
			return 2 * e.Time.Unix()
		}
		return 2*e.Time.Unix() + 1
	}
	return slices.MaxFunc(others, func(a, b metav1.ManagedFieldsEntry) int { return int(rank(a) - rank(b)) }).Manager
}

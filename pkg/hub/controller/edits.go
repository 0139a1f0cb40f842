package controller

import (
	"maps"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

// editChecks remembers, by cluster, whether a target's spec was edited by hand. The check takes a
// digest of the whole spec, so it is made once for each generation.
type editChecks map[string]editCheck

type editCheck struct {
	uid        types.UID
	generation int64
	edited     bool
}

func (e editChecks) edited(target *v1alpha1.GitOpsTarget) bool {
	if target == nil || target.Spec.Install == nil {
		return false
	}
	check := e[target.Namespace]
	if check.uid != target.UID || check.generation != target.Generation {
		check = editCheck{uid: target.UID, generation: target.Generation, edited: !target.Spec.Install.MatchesRevision()}
		e[target.Namespace] = check
	}
	return check.edited
}

// prune forgets the clusters that have no target, if there are any.
func (e editChecks) prune(s *store.Store) {
	if len(e) > len(s.Targets.GetStore().ListKeys()) {
		maps.DeleteFunc(e, func(cluster string, _ editCheck) bool { return s.Target(cluster) == nil })
	}
}

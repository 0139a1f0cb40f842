package delivery_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

// effects is the table of docs/argocd.md. Every policy creates.
var effects = map[string]struct{ updates, deletes bool }{
	"sync":          {updates: true, deletes: true},
	"create-only":   {},
	"create-update": {updates: true},
	"create-delete": {deletes: true},
}

// The ApplicationSets of a trial. One asks for each policy by its name, and these two for none.
const (
	unset       = "unset"
	noFinalizer = "no-finalizer"
)

func (s *story) applicationSetPolicies(t *testing.T) {
	for _, policy := range []string{"create-only", "create-update", "create-delete", "sync"} {
		for _, override := range []bool{false, true} {
			name := fmt.Sprintf("%s-%t", policy, override)
			require.True(t, t.Run(name, func(t *testing.T) {
				s.changePolicy(t, fmt.Sprintf("argoCD: {applicationSet: {policy: %s, enablePolicyOverride: %t}}", policy, override))
				s.awaitController(t, policy, override)
				inForce := map[string]string{unset: policy, noFinalizer: policy}
				for own := range effects {
					if inForce[own] = policy; override {
						inForce[own] = own
					}
				}
				(&trial{story: s, name: name, inForce: inForce}).run(t)
			}))
		}
	}
	s.awaitTarget(t, fleet.Is(v1alpha1.Compliant))
}

// awaitController waits until the only ApplicationSet controller, even among those that are stopping, has a policy.
func (s *story) awaitController(t *testing.T, policy string, override bool) {
	await(t, "the ApplicationSet controller's restart", func(ctx context.Context) error {
		var pods corev1.PodList
		err := s.Hub.Client.List(ctx, &pods, client.InNamespace(argoCD), client.MatchingLabels{"app.kubernetes.io/name": argoCD + "-applicationset-controller"})
		if err := errors.Join(err, fleet.Expect("the number of pods", len(pods.Items), 1)); err != nil {
			return err
		}
		env := map[string]string{}
		for _, variable := range pods.Items[0].Spec.Containers[0].Env {
			env[strings.TrimPrefix(variable.Name, "ARGOCD_APPLICATIONSET_CONTROLLER_")] = variable.Value
		}
		return errors.Join(fleet.Expect("the policy", env["POLICY"], policy), fleet.Expect("the override", env["ENABLE_POLICY_OVERRIDE"], fmt.Sprint(override)))
	})
}

// trial changes, and then deletes, some ApplicationSets under one setting of the controller.
type trial struct {
	*story
	name string
	// inForce has the policy that should apply to each ApplicationSet.
	inForce map[string]string
}

// versions maps the elements of a generator, or their Applications, to the version in their template.
type versions map[string]string

func (tr *trial) run(t *testing.T) {
	first := versions{"kept": "1", "dropped": "1"}
	tr.generate(t, first)
	tr.await(t, func(string) versions { return first })

	changed := func(set string) versions {
		want, effect := versions{"kept": "1", "added": "2"}, effects[tr.inForce[set]]
		if effect.updates {
			want["kept"] = "2"
		}
		if !effect.deletes {
			want["dropped"] = "1"
		}
		return want
	}
	tr.generate(t, versions{"kept": "2", "added": "2"})
	tr.await(t, changed)
	// One more Application shows that the controller has finished with the change before, and left the rest alone.
	settled := func(set string) versions {
		want := changed(set)
		want["last"] = "3"
		return want
	}
	tr.generate(t, versions{"kept": "2", "added": "2", "last": "3"})
	tr.await(t, settled)

	tr.kubectl(t, "delete", "applicationsets", "-n", argoCD, "--selector=trial="+tr.name, "--timeout=2m")
	tr.await(t, func(set string) versions {
		if set == noFinalizer || effects[tr.inForce[set]].deletes {
			return nil
		}
		return settled(set)
	})
	tr.awaitOutput(t, "", "get", "applications.argoproj.io", "-n", argoCD, "--selector=trial="+tr.name, "-o=jsonpath={.items[*].metadata.ownerReferences}")
	tr.kubectl(t, "delete", "applications.argoproj.io", "-n", argoCD, "--selector=trial="+tr.name, "--wait=false")
}

// generate gives every set the same elements. The application controller is told to skip their Applications.
func (tr *trial) generate(t *testing.T, elements versions) {
	var list []map[string]string
	for name, version := range elements {
		list = append(list, map[string]string{"name": name, "version": version})
	}
	listed, err := json.Marshal(list)
	require.NoError(t, err)
	for set := range tr.inForce {
		finalizer, own := "resources-finalizer.argocd.argoproj.io", ""
		if set == noFinalizer {
			finalizer = ""
		} else if set != unset {
			own = "applicationsSync: " + set
		}
		require.NoError(t, tr.Hub.Apply(t.Context(), fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %[1]s-%[2]s, namespace: %[3]s, labels: {trial: %[1]s}, finalizers: [%[4]s]}
spec:
  generators: [{list: {elements: %[5]s}}]
  syncPolicy: {preserveResourcesOnDeletion: true, %[6]s}
  template:
    metadata:
      name: "%[1]s-%[2]s-{{name}}"
      labels: {trial: %[1]s, set: %[2]s, element: "{{name}}", version: "{{version}}"}
      annotations: {argocd.argoproj.io/skip-reconcile: "true"}
    spec:
      project: default
      source: {repoURL: %[7]q, path: "{{version}}"}
      destination: {server: "https://kubernetes.default.svc"}
`, tr.name, set, argoCD, finalizer, listed, own, tr.repo.URL)))
	}
}

func (tr *trial) await(t *testing.T, want func(set string) versions) {
	t.Helper()
	await(t, "the Applications", func(ctx context.Context) error {
		var apps metav1.PartialObjectMetadataList
		apps.SetGroupVersionKind(schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "ApplicationList"})
		errs := []error{tr.Hub.Client.List(ctx, &apps, client.InNamespace(argoCD), client.MatchingLabels{"trial": tr.name})}
		for set := range tr.inForce {
			got := versions{}
			for _, app := range apps.Items {
				if app.Labels["set"] == set {
					got[app.Labels["element"]] = app.Labels["version"]
				}
			}
			if !maps.Equal(got, want(set)) {
				errs = append(errs, fmt.Errorf("set %s has %v, not %v", set, got, want(set)))
			}
		}
		return errors.Join(errs...)
	})
}

package status

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// clusterChain is what the hub knows about the way from a policy to one cluster. What does not
// exist is nil.
type clusterChain struct {
	cluster *clusterv1.ManagedCluster
	addOn   *addonv1beta1.ManagedClusterAddOn

	// These three are read only if there is no add-on. The names of the sets are nil if the user may not list them.
	sets       sets.Set[string]
	management *addonv1beta1.ClusterManagementAddOn
	placements []chainPlacement

	target *v1alpha1.GitOpsTarget
	policy *v1alpha1.GitOpsPolicy
	// passedOn means that OCM has given the add-on the hash of the policy's present spec.
	passedOn bool

	// absent is the answer of checkManager, and now is the hub's time.
	absent *chainCause
	now    time.Time
}

type chainPlacement struct {
	name            string
	exists, selects bool
}

// NewWhyCommand returns the command why.
func NewWhyCommand(e *env.Env) *cobra.Command {
	var format output.Format
	cmd := &cobra.Command{
		Use:               "why CLUSTER",
		Short:             "Name the first thing that blocks a cluster, and the fix",
		Long:              "Name the first thing that blocks a cluster, and the fix.\n\nExits with 3 unless the cluster is Compliant.",
		Example:           "  " + e.Name + " why prod-east-1",
		Args:              env.OneArgument("CLUSTER"),
		ValidArgsFunction: e.CompleteCluster,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(validation.IsDNS1123Label(args[0])) > 0 {
				return exit.Usagef("%q is not the name of a ManagedCluster", args[0])
			}
			c, err := e.Client()
			if err != nil {
				return err
			}
			chain, err := readChain(cmd.Context(), c, args[0])
			if err != nil {
				return err
			}
			if chain.absent, err = checkManager(cmd.Context(), e, c); err != nil {
				return err
			}
			chain.now = e.Now()
			answer := explainCluster(chain, e.Name)
			if err := format.Print(e.Out, answer, func(w io.Writer, _ bool) { answer.write(w) }); err != nil || !answer.Blocked {
				return err
			}
			return exit.ErrBadAnswer
		},
	}
	format.AddFlag(cmd)
	e.AddManagerFlag(cmd)
	return cmd
}

func readChain(ctx context.Context, c client.Reader, name string) (chain *clusterChain, err error) {
	chain = &clusterChain{cluster: &clusterv1.ManagedCluster{}}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, chain.cluster); err != nil {
		return nil, read.Error("ManagedCluster "+name, err)
	}
	key := client.ObjectKey{Namespace: name, Name: v1alpha1.AddOnName}
	if chain.addOn, err = read.IfExists(ctx, c, key, &addonv1beta1.ManagedClusterAddOn{}); err != nil {
		return nil, err
	}
	if chain.addOn == nil || chain.addOn.DeletionTimestamp != nil {
		chain.addOn = nil
		return chain, chain.readPlacements(ctx, c)
	}
	if chain.target, err = read.IfExists(ctx, c, key, &v1alpha1.GitOpsTarget{}); err != nil {
		return nil, err
	}
	return chain, chain.readPolicy(ctx, c)
}

// readPolicy reads the policy untyped, as OCM does to hash it.
func (chain *clusterChain) readPolicy(ctx context.Context, c client.Reader) error {
	ref := resolve.PolicyOf(chain.addOn)
	if ref.Name == "" {
		return nil
	}
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("GitOpsPolicy"))
	raw, err := read.IfExists(ctx, c, client.ObjectKey(ref), raw)
	if raw == nil {
		return err
	}
	hash, err := utils.GetSpecHash(raw)
	if err != nil {
		return fmt.Errorf("hashing GitOpsPolicy %s: %w", ref, err)
	}
	chain.passedOn = resolve.Configs(chain.addOn, resolve.Policies)[0].SpecHash == hash
	chain.policy = &v1alpha1.GitOpsPolicy{}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, chain.policy)
}

func (chain *clusterChain) readPlacements(ctx context.Context, c client.Reader) (err error) {
	if chain.management, err = read.ManagementAddOn(ctx, c); chain.management == nil {
		return err
	}
	if chain.sets, err = readSetNames(ctx, c); err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	for _, strategy := range chain.management.Spec.InstallStrategy.Placements {
		key := client.ObjectKey{Namespace: strategy.Namespace, Name: strategy.Name}
		placement, err := read.IfExists(ctx, c, key, &clusterv1beta1.Placement{})
		if err != nil {
			return err
		}
		var decisions clusterv1beta1.PlacementDecisionList
		if err := c.List(ctx, &decisions, client.InNamespace(key.Namespace), client.MatchingLabels{clusterv1beta1.PlacementLabel: key.Name}); err != nil {
			return read.Error("the decisions of Placement "+key.String(), err)
		}
		selects := slices.ContainsFunc(decisions.Items, func(d clusterv1beta1.PlacementDecision) bool {
			return slices.ContainsFunc(d.Status.Decisions, func(d clusterv1beta1.ClusterDecision) bool { return d.ClusterName == chain.cluster.Name })
		})
		chain.placements = append(chain.placements, chainPlacement{name: key.String(), exists: placement != nil, selects: selects})
	}
	return nil
}

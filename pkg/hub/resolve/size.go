package resolve

import (
	"encoding/json"
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// MaxInstallSize is the most bytes of JSON that a GitOpsInstallSpec may have in order to be delivered.
	// OCM refuses a ManifestWork whose manifests exceed 500 KiB, and 1 KiB of that is left for the rest
	// of the GitOpsInstall.
	MaxInstallSize = 499 << 10

	// maxResolvedSize leaves room in MaxInstallSize for what is added to a resolved spec: its revision,
	// the policy's name, the freezes, the approved versions, and a rollout's ceiling and permit.
	maxResolvedSize = MaxInstallSize - 9<<10

	// maxRecordedSize limits a spec that has a rollout, as it is written. The policy's status keeps a
	// second copy. Both must fit in etcd's 1.5 MiB with up to 256 KiB of annotations, which include
	// kubectl's last-applied one, and with the managedFields and the rest of the status.
	maxRecordedSize = 600 << 10
)

const makeSmaller = "make spec.objects.items smaller, for example by moving large objects to Git and listing an Application that deploys them"

// checkResolvedSize takes the bytes of an encoded GitOpsInstallSpec.
func checkResolvedSize(size int) error {
	if size > maxResolvedSize {
		return fmt.Errorf("the spec is too large to deliver: a cluster would get %d KiB, and the limit is %d KiB; %s",
			kibibytes(size), maxResolvedSize>>10, makeSmaller)
	}
	return nil
}

func checkRecordedSize(spec *v1alpha1.GitOpsPolicySpec) error {
	if spec.Rollout == nil {
		return nil
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return fmt.Errorf("encoding the spec: %w", err)
	}
	if len(encoded) > maxRecordedSize {
		return fmt.Errorf("the spec is too large for its rollout to record: it has %d KiB as written, and the limit is %d KiB; %s",
			kibibytes(len(encoded)), maxRecordedSize>>10, makeSmaller)
	}
	return nil
}

// kibibytes rounds up, so that a size over a limit never reads as equal to it.
func kibibytes(bytes int) int { return (bytes + 1023) >> 10 }

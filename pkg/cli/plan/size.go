package plan

import (
	"encoding/json"
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

const (
	// workLimit is the size of the manifests above which OCM's webhook refuses a ManifestWork.
	workLimit = 500 << 10
	// agentSize is what the agent's own objects may take of that. They share the work with the spec.
	agentSize = 20 << 10
)

// oversized warns of the clusters whose ManifestWork would be too large.
func oversized(members []rollout.Member) ([]Warning, error) {
	var clusters []string
	var largest int
	for _, member := range members {
		encoded, err := json.Marshal(member.Wanted.Install)
		if err != nil {
			return nil, fmt.Errorf("encoding the spec of cluster %s: %w", member.Cluster, err)
		}
		if size := len(encoded) + agentSize; size > workLimit {
			clusters, largest = append(clusters, member.Cluster), max(largest, size)
		}
	}
	if len(clusters) == 0 {
		return nil, nil
	}
	return []Warning{{Clusters: clusters, Message: fmt.Sprintf(
		"the ManifestWork would hold up to %d KiB, and OCM refuses one over %d KiB: make objects.items smaller", (largest+1023)>>10, workLimit>>10)}}, nil
}

package governance

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Status is the status of a Policy. Only a cluster's copy has details.
type Status struct {
	Compliant string `json:"compliant"`
	Details   []struct {
		History []struct {
			Message string `json:"message"`
		} `json:"history"`
	} `json:"details"`
}

// Messages returns the newest message of each template, one on a line.
func (s Status) Messages() string {
	var lines []string
	for _, template := range s.Details {
		if len(template.History) > 0 {
			lines = append(lines, template.History[0].Message)
		}
	}
	return strings.Join(lines, "\n")
}

// Read returns the status of a Policy.
func Read(ctx context.Context, c client.Reader, key client.ObjectKey) (Status, error) {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": APIVersion, "kind": "Policy"}}
	var policy struct {
		Status Status `json:"status"`
	}
	if err := c.Get(ctx, key, object); err != nil {
		return policy.Status, err
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &policy)
	return policy.Status, err
}

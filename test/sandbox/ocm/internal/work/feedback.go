package work

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	workv1 "open-cluster-management.io/api/work/v1"
)

// deploymentPaths is the WellKnownStatus of a Deployment, the only kind for which it is simulated.
var deploymentPaths = []workv1.JsonPath{
	{Name: "ReadyReplicas", Path: ".status.readyReplicas"},
	{Name: "Replicas", Path: ".status.replicas"},
	{Name: "AvailableReplicas", Path: ".status.availableReplicas"},
}

// feedback reads the values that the rules ask for. A missing value is left out, and is no error.
func feedback(obj *unstructured.Unstructured, rules []workv1.FeedbackRule) ([]workv1.FeedbackValue, error) {
	var values []workv1.FeedbackValue
	var errs []error
	for _, rule := range rules {
		paths := rule.JsonPaths
		if rule.Type == workv1.WellKnownStatusType {
			if obj.GetKind() != "Deployment" {
				errs = append(errs, fmt.Errorf("the sandbox knows no WellKnownStatus of a %s", obj.GetKind()))
				continue
			}
			paths = deploymentPaths
		}
		for _, path := range paths {
			if path.Version != "" && path.Version != obj.GroupVersionKind().Version {
				errs = append(errs, fmt.Errorf("%s: the object is not of version %s", path.Name, path.Version))
				continue
			}
			value, err := scalarAt(obj, path.Path)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", path.Name, err))
			} else if value != nil {
				values = append(values, workv1.FeedbackValue{Name: path.Name, Value: *value})
			}
		}
	}
	return values, errors.Join(errs...)
}

// scalarAt returns the first match of a JSONPath, or nil if there is none.
func scalarAt(obj *unstructured.Unstructured, path string) (*workv1.FieldValue, error) {
	parsed := jsonpath.New("feedback").AllowMissingKeys(true)
	if err := parsed.Parse("{" + path + "}"); err != nil {
		return nil, err
	}
	matches, err := parsed.FindResults(obj.Object)
	if err != nil || len(matches) == 0 || len(matches[0]) == 0 {
		return nil, err
	}
	switch value := matches[0][0].Interface().(type) {
	case nil:
		return nil, nil
	case int64:
		return &workv1.FieldValue{Type: workv1.Integer, Integer: &value}, nil
	case string:
		return &workv1.FieldValue{Type: workv1.String, String: &value}, nil
	case bool:
		return &workv1.FieldValue{Type: workv1.Boolean, Boolean: &value}, nil
	default:
		return nil, fmt.Errorf("a %T cannot be fed back, only an integer, a string or a boolean", value)
	}
}

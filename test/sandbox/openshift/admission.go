package openshift

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The namespace annotations that hold a node selector.
const (
	// NodeSelectorAnnotation works only on OpenShift.
	NodeSelectorAnnotation = "openshift.io/node-selector"
	// AlphaNodeSelectorAnnotation works on every sandbox cluster, through the API server's
	// PodNodeSelector plugin. Even when empty, it turns the other one off.
	AlphaNodeSelectorAnnotation = "scheduler.alpha.kubernetes.io/node-selector"
)

type patchOperation struct {
	Op    string     `json:"op"`
	Path  string     `json:"path"`
	Value labels.Set `json:"value"`
}

// ServeHTTP reviews the creation of a pod.
func (p *platform) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.called.Store(true)
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an admission request", http.StatusBadRequest)
		return
	}
	patch, err := p.admit(r.Context(), review.Request)
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: err == nil}
	if err != nil {
		response.Result = &metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: err.Error()}
	} else if patch != nil {
		response.Patch, response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	p.loop.Log(json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}))
}

// admit returns the patch that merges the namespace's selector into the pod's, if there is one.
func (p *platform) admit(ctx context.Context, request *admissionv1.AdmissionRequest) ([]byte, error) {
	var pod corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return nil, fmt.Errorf("decoding the pod: %w", err)
	}
	selector, err := p.namespaceSelector(ctx, request.Namespace)
	if err != nil || len(selector) == 0 {
		return nil, err
	}
	if labels.Conflicts(selector, pod.Spec.NodeSelector) {
		return nil, errors.New("pod node label selector conflicts with its project node label selector")
	}
	if pod.Spec.NodeName != "" {
		node := &corev1.Node{}
		if err := p.cluster.Client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node); err != nil {
			return nil, fmt.Errorf("reading the pod's node: %w", err)
		}
		if !selector.AsSelector().Matches(labels.Set(node.Labels)) {
			return nil, errors.New("the pod's node does not match its project node label selector")
		}
	}
	return json.Marshal([]patchOperation{{Op: "add", Path: "/spec/nodeSelector", Value: labels.Merge(selector, pod.Spec.NodeSelector)}})
}

// namespaceSelector reads from a cache, so a pod made just after a change can get the old selector.
func (p *platform) namespaceSelector(ctx context.Context, name string) (labels.Set, error) {
	namespace, key := &corev1.Namespace{}, client.ObjectKey{Name: name}
	err := p.loop.Cache.Get(ctx, key, namespace)
	if apierrors.IsNotFound(err) {
		err = p.cluster.Client.Get(ctx, key, namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the pod's namespace: %w", err)
	}
	if _, ok := namespace.Annotations[AlphaNodeSelectorAnnotation]; ok {
		return labels.Set{}, nil
	}
	text, ok := namespace.Annotations[NodeSelectorAnnotation]
	if !ok {
		if text, err = p.defaultSelector(ctx); err != nil {
			return nil, fmt.Errorf("reading the default node selector: %w", err)
		}
	}
	return parseSelector(text)
}

// parseSelector accepts only key=value pairs with commas between them. The last of a key wins.
func parseSelector(text string) (labels.Set, error) {
	selector := labels.Set{}
	if strings.TrimSpace(text) == "" {
		return selector, nil
	}
	for pair := range strings.SplitSeq(text, ",") {
		key, value, ok := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if !ok || len(validation.IsQualifiedName(key)) > 0 || len(validation.IsValidLabelValue(value)) > 0 {
			return nil, fmt.Errorf("unable to parse selector %q: %q is not a key=value pair", text, pair)
		}
		selector[key] = value
	}
	return selector, nil
}

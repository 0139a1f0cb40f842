package ocmapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	workv1 "open-cluster-management.io/api/work/v1"
)

const (
	v1alpha1Path = "/apis/" + string(V1alpha1)
	v1beta1Path  = "/apis/" + string(V1beta1)
	worksPath    = "/apis/" + workv1.GroupName + "/v1"
)

// Adapt returns a config whose clients can use the add-on API v1beta1 on a hub that serves the
// given version. That covers typed, dynamic and controller-runtime clients, and their discovery,
// lists, watches, creations, updates and merge patches. A JSON patch is refused.
//
// It also covers the owner references of ManifestWorks. addon-framework names
// v1beta1 in them, and the garbage collector never deletes an object whose owner's version is not served.
func Adapt(config *rest.Config, served AddOnAPI) *rest.Config {
	config = rest.CopyConfig(config)
	if served == V1alpha1 {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return v1alpha1Transport{next} })
	}
	return config
}

type v1alpha1Transport struct{ next http.RoundTripper }

// WrappedRoundTripper lets client-go reach the connections below.
func (t v1alpha1Transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t v1alpha1Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if strings.Contains(req.Header.Get("Accept"), "g=apidiscovery.k8s.io") {
		// Without aggregated discovery, a REST mapper asks for each version by its path, which is converted below.
		req.Header.Set("Accept", runtime.ContentTypeJSON)
		return t.next.RoundTrip(req)
	}
	prefix, below, isAddOn := strings.Cut(req.URL.Path, v1beta1Path)
	if isAddOn {
		req.URL.Path, req.URL.RawPath = prefix+v1alpha1Path+below, ""
	} else if !strings.Contains(req.URL.Path, worksPath+"/") {
		return t.next.RoundTrip(req)
	}
	resource := resourceIn(below)
	if err := convertRequest(req, resource); err != nil {
		return nil, fmt.Errorf("converting the request to %s: %w", V1alpha1, err)
	}
	resp, err := t.next.RoundTrip(req)
	if err == nil && resp.StatusCode < http.StatusMultipleChoices && strings.HasPrefix(resp.Header.Get("Content-Type"), runtime.ContentTypeJSON) {
		convertResponse(resp, resource)
	}
	return resp, err
}

// resourceIn returns the resource in the part of a path that follows the API's version.
func resourceIn(path string) string {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	if len(parts) > 2 && parts[0] == "namespaces" {
		return parts[2]
	}
	return parts[0]
}

func convertRequest(req *http.Request, resource string) error {
	if req.Body == nil || req.Body == http.NoBody {
		return nil
	}
	body, err := io.ReadAll(req.Body)
	if err = errors.Join(err, req.Body.Close()); err != nil {
		return err
	}
	if body, err = toV1alpha1.object(resource, body); err != nil {
		return err
	}
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return nil
}

func convertResponse(resp *http.Response, resource string) {
	source := resp.Body
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(toV1beta1.stream(resource, source, writer)) }()
	resp.Body, resp.ContentLength = convertedBody{reader, source}, -1
	resp.Header.Del("Content-Length")
}

// convertedBody ends the goroutine that fills it when it is closed.
type convertedBody struct {
	*io.PipeReader

	source io.Closer
}

func (b convertedBody) Close() error { return errors.Join(b.PipeReader.Close(), b.source.Close()) }

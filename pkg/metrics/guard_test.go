package metrics

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
)

type reviewer[T any] func(*T) error

func (r reviewer[T]) Create(_ context.Context, review *T, _ metav1.CreateOptions) (*T, error) {
	return review, r(review)
}

// harness is a guard in front of an API server that knows every token but "unknown".
type harness struct {
	http.Handler
	now                 time.Time
	allowed             bool
	tokenErr, accessErr error
	tokenReviews        int
	asked               authorizationv1.SubjectAccessReviewSpec
}

func (h *harness) Now() time.Time { return h.now }

func newHarness() *harness {
	h := &harness{allowed: true}
	g := &guard{
		decisions: cache.NewLRUExpireCacheWithClock(maxCachedDecisions, h),
		tokens: reviewer[authenticationv1.TokenReview](func(r *authenticationv1.TokenReview) error {
			h.tokenReviews++
			r.Status.Authenticated = r.Spec.Token != "unknown"
			r.Status.User = authenticationv1.UserInfo{
				Username: r.Spec.Token, UID: "1", Groups: []string{"monitoring"}, Extra: map[string]authenticationv1.ExtraValue{"scopes": {"read"}},
			}
			return h.tokenErr
		}),
		access: reviewer[authorizationv1.SubjectAccessReview](func(r *authorizationv1.SubjectAccessReview) error {
			h.asked, r.Status.Allowed = r.Spec, h.allowed && r.Spec.User == "reader"
			return h.accessErr
		}),
	}
	h.Handler = g.protect(logr.Discard(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("samples")) }))
	return h
}

func (h *harness) request(method, authorization string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, "/metrics", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", authorization)
	h.ServeHTTP(response, request)
	return response
}

func (h *harness) scrape() int { return h.request(http.MethodGet, "Bearer reader").Code }

func TestStatusCodes(t *testing.T) {
	for _, tt := range []struct {
		method, authorization string
		status, reviews       int
	}{
		{http.MethodGet, "", http.StatusUnauthorized, 0},
		{http.MethodGet, "Bearer ", http.StatusUnauthorized, 0},
		{http.MethodGet, "Basic reader", http.StatusUnauthorized, 0},
		{http.MethodGet, "Bearer unknown", http.StatusUnauthorized, 1},
		{http.MethodGet, "Bearer stranger", http.StatusForbidden, 1},
		{http.MethodPost, "Bearer reader", http.StatusMethodNotAllowed, 0},
		{http.MethodGet, "bearer reader", http.StatusOK, 1},
	} {
		t.Run(tt.method+" "+tt.authorization, func(t *testing.T) {
			h := newHarness()
			for range 2 {
				response := h.request(tt.method, tt.authorization)
				assert.Equal(t, tt.status, response.Code)
				assert.Equal(t, tt.status == http.StatusOK, response.Body.String() == "samples")
			}
			assert.Equal(t, tt.reviews, h.tokenReviews)
		})
	}
}

func TestTheWholeIdentityIsReviewed(t *testing.T) {
	h := newHarness()
	h.scrape()
	assert.Equal(t, authorizationv1.SubjectAccessReviewSpec{
		User: "reader", UID: "1", Groups: []string{"monitoring"}, Extra: map[string]authorizationv1.ExtraValue{"scopes": {"read"}},
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: "/metrics"},
	}, h.asked)
	assert.Equal(t, http.StatusForbidden, h.request(http.MethodGet, "Bearer stranger").Code, "a verdict is for one token")
}

func TestCachedDecisionsExpire(t *testing.T) {
	h := newHarness()
	assert.Equal(t, http.StatusOK, h.scrape())
	h.allowed, h.now = false, h.now.Add(allowedTTL+time.Second)
	assert.Equal(t, http.StatusForbidden, h.scrape())
	h.allowed, h.now = true, h.now.Add(deniedTTL+time.Second)
	assert.Equal(t, http.StatusOK, h.scrape())
}

func TestAFailedReviewRefusesAndIsNotRemembered(t *testing.T) {
	h, down := newHarness(), errors.New("the API server is down")
	h.tokenErr = down
	assert.Equal(t, http.StatusServiceUnavailable, h.scrape())
	h.tokenErr, h.accessErr = nil, down
	assert.Equal(t, http.StatusServiceUnavailable, h.scrape())
	h.accessErr = nil
	assert.Equal(t, http.StatusOK, h.scrape())
}

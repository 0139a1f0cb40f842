package metrics

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	// allowedTTL and deniedTTL are how long a decision is cached, and so how long a change of the caller's RBAC rights
	// can take to have effect.
	allowedTTL = time.Minute
	deniedTTL  = 10 * time.Second
	// maxCachedDecisions bounds the cache, and reviewQPS the load that callers can put on the API server.
	maxCachedDecisions = 128
	reviewQPS          = 5
	reviewTimeout      = 10 * time.Second
)

// guard authenticates and authorizes each scrape through the API server. It replaces controller-runtime's filter,
// which would link k8s.io/apiserver and CEL into the agent.
type guard struct {
	tokens authenticationclient.TokenReviewInterface
	access authorizationclient.SubjectAccessReviewInterface
	// decisions caches the HTTP status for each token and path.
	decisions *cache.LRUExpireCache
}

type cacheKey struct {
	token [sha256.Size]byte
	path  string
}

func newFilter(config *rest.Config, httpClient *http.Client) (metricsserver.Filter, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.RateLimiter = reviewQPS, 2*reviewQPS, nil
	authentication, err := authenticationclient.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("creating a client for TokenReviews: %w", err)
	}
	authorization, err := authorizationclient.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("creating a client for SubjectAccessReviews: %w", err)
	}
	g := &guard{tokens: authentication.TokenReviews(), access: authorization.SubjectAccessReviews(), decisions: cache.NewLRUExpireCache(maxCachedDecisions)}
	return func(log logr.Logger, next http.Handler) (http.Handler, error) { return g.protect(log, next), nil }, nil
}

func (g *guard) protect(log logr.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := g.decide(r)
		if err != nil {
			log.Error(err, "Refusing a scrape that could not be checked")
			status = http.StatusServiceUnavailable
		}
		switch status {
		case http.StatusOK:
			next.ServeHTTP(w, r)
			return
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
		case http.StatusMethodNotAllowed:
			w.Header().Set("Allow", http.MethodGet)
		}
		http.Error(w, http.StatusText(status), status)
	})
}

func (g *guard) decide(r *http.Request) (int, error) {
	credentials := strings.Fields(r.Header.Get("Authorization"))
	switch {
	case len(credentials) != 2 || !strings.EqualFold(credentials[0], "Bearer"):
		return http.StatusUnauthorized, nil
	case r.Method != http.MethodGet:
		return http.StatusMethodNotAllowed, nil
	}
	token := credentials[1]
	key := cacheKey{token: sha256.Sum256([]byte(token)), path: r.URL.Path}
	cached, _ := g.decisions.Get(key)
	if status, ok := cached.(int); ok {
		return status, nil
	}

	ctx, cancel := context.WithTimeout(r.Context(), reviewTimeout)
	defer cancel()
	status, err := g.review(ctx, token, r.URL.Path)
	if err != nil {
		return 0, err
	}
	ttl := deniedTTL
	if status == http.StatusOK {
		ttl = allowedTTL
	}
	g.decisions.Add(key, status, ttl)
	return status, nil
}

func (g *guard) review(ctx context.Context, token, path string) (int, error) {
	identity, err := g.tokens.Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil {
		return 0, fmt.Errorf("reviewing the token: %w", err)
	}
	if !identity.Status.Authenticated {
		return http.StatusUnauthorized, nil
	}
	user := identity.Status.User
	// OpenShift keeps a token's scopes in the extra values.
	extra := make(map[string]authorizationv1.ExtraValue, len(user.Extra))
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	access, err := g.access.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: path},
	}}, metav1.CreateOptions{})
	if err != nil {
		return 0, fmt.Errorf("reviewing the access of %s: %w", user.Username, err)
	}
	if !access.Status.Allowed {
		return http.StatusForbidden, nil
	}
	return http.StatusOK, nil
}

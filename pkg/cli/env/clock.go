package env

import (
	"net/http"
	"sync/atomic"
	"time"
)

// hubClock tells the time as the hub's API server does, since the user's own clock may be wrong.
type hubClock struct {
	// ahead is by how many nanoseconds the Date of the hub's last answer was ahead of the local clock.
	ahead atomic.Int64
}

func (c *hubClock) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// listen returns a transport that sets the clock from each answer.
func (c *hubClock) listen(next http.RoundTripper) http.RoundTripper { return clockTransport{next, c} }

type clockTransport struct {
	next  http.RoundTripper
	clock *hubClock
}

func (t clockTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			t.clock.ahead.Store(int64(time.Until(date)))
		}
	}
	return response, err
}

// WrappedRoundTripper lets client-go cancel a request that has timed out.
func (t clockTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// Now returns the time at the hub, as of its last answer.
func (e *Env) Now() time.Time { return e.clock.now() }

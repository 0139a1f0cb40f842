package proxy

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fault is what happens to one request.
type Fault string

// The faults. Only None and LostReply let the request reach the API server.
const (
	// None leaves the request alone.
	None Fault = ""
	// Conflict answers 409.
	Conflict Fault = "conflict"
	// Throttle answers 429 with no Retry-After, so that the program sees it and not only its client library.
	Throttle Fault = "429"
	// Timeout answers 504.
	Timeout Fault = "time-out"
	// LostReply answers 504 to a write that has been carried out. If the API server refuses the
	// write, the caller is told so, and the fault waits for the next one.
	LostReply Fault = "lost reply"
)

var answers = map[Fault]metav1.Status{
	Conflict:  {Code: http.StatusConflict, Reason: metav1.StatusReasonConflict},
	Throttle:  {Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests},
	Timeout:   {Code: http.StatusGatewayTimeout, Reason: metav1.StatusReasonTimeout},
	LostReply: {Code: http.StatusGatewayTimeout, Reason: metav1.StatusReasonTimeout},
}

// Script has the faults of the next requests, in order. Requests for Leases and Events take none.
type Script struct {
	// Writes are for the requests that ask for a change.
	Writes []Fault
	// Reads are for the others. LostReply must not be among them.
	Reads []Fault
}

// Inject replaces the script, and returns the faults that writes have met under the last one.
func (p *Proxy) Inject(script Script) []Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	injected := p.injected
	p.script, p.injected = script, nil
	return injected
}

func (p *Proxy) nextFault(r *http.Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	queue := &p.script.Reads
	if isWrite(r) {
		queue = &p.script.Writes
	}
	if len(*queue) == 0 || slices.Contains(strings.Split(r.URL.Path, "/"), "events") {
		return None
	}
	fault := (*queue)[0]
	*queue = (*queue)[1:]
	return fault
}

func (p *Proxy) answer(w http.ResponseWriter, r *http.Request, fault Fault) {
	if fault == None {
		p.forward.ServeHTTP(w, r)
		return
	}
	if fault == LostReply && !p.land(w, r) {
		return
	}
	if isWrite(r) {
		p.mu.Lock()
		p.injected = append(p.injected, fault)
		p.mu.Unlock()
	}
	status := answers[fault]
	status.APIVersion, status.Kind = "v1", "Status"
	status.Status, status.Message = metav1.StatusFailure, "injected by the sandbox: "+string(fault)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // It fails only if the caller has gone.
}

// land forwards a write and drops the reply. If the API server refuses the write, it passes that on and returns false.
func (p *Proxy) land(w http.ResponseWriter, r *http.Request) bool {
	reply := httptest.NewRecorder()
	p.forward.ServeHTTP(reply, r)
	if reply.Code < http.StatusMultipleChoices {
		return true
	}
	p.mu.Lock()
	p.script.Writes = append([]Fault{LostReply}, p.script.Writes...)
	p.mu.Unlock()
	for name, values := range reply.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // It fails only if the caller has gone.
	return false
}

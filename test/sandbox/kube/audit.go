package kube

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"time"
)

// AuditEvent is one request to the API server.
type AuditEvent struct {
	// Time is when the request arrived.
	Time time.Time
	// Verb is a Kubernetes verb, such as "list" or "patch".
	Verb string
	// URI has the request's path and query.
	URI string
	// Group, Resource, Subresource, Namespace and Name say what was asked for.
	Group, Resource, Subresource, Namespace, Name string
	// Code is the response's HTTP status.
	Code int
}

// IsWrite reports whether the request asked for a change, whether or not it got one.
func (e AuditEvent) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, e.Verb)
}

// String describes the request in one line.
func (e AuditEvent) String() string {
	return fmt.Sprintf("%s %s: %d", e.Verb, path.Join(e.Resource, e.Namespace, e.Name, e.Subresource), e.Code)
}

// auditRecord is a line of the audit log.
type auditRecord struct {
	Stage, Verb, RequestURI  string
	RequestReceivedTimestamp time.Time
	User                     struct{ Username string }
	ObjectRef                struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus           struct{ Code int }
}

// ServiceAccountUser returns the user name of a ServiceAccount.
func ServiceAccountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// AuditEvents returns the requests that a user has made since a time. It needs Options.Audit.
func (c *Cluster) AuditEvents(user string, since time.Time) ([]AuditEvent, error) {
	file, err := os.Open(c.AuditLogPath())
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}
	defer func() { _ = file.Close() }()

	var events []AuditEvent
	for reader, name := bufio.NewReader(file), []byte(user); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // An unfinished line is still being written.
			return events, nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		if !bytes.Contains(line, name) {
			continue
		}
		var r auditRecord
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("parsing the audit log: %w", err)
		}
		// A watch is logged when it starts, and again when it ends.
		repeat := r.Verb == "watch" && r.Stage == "ResponseComplete"
		if repeat || r.User.Username != user || r.RequestReceivedTimestamp.Before(since) {
			continue
		}
		events = append(events, AuditEvent{
			Time: r.RequestReceivedTimestamp, Verb: r.Verb, URI: r.RequestURI, Code: r.ResponseStatus.Code,
			Group: r.ObjectRef.APIGroup, Resource: r.ObjectRef.Resource, Subresource: r.ObjectRef.Subresource,
			Namespace: r.ObjectRef.Namespace, Name: r.ObjectRef.Name,
		})
	}
}

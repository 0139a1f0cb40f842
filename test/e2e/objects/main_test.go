// Package objects_test tests a policy's extra objects against the real agent, API server and OLM.
package objects_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

const (
	version = "1.14.0"
	ready   = v1alpha1.ConditionObjectsReady
	enforce = "remediationAction: enforce"
)

var suite agenttest.Suite

func TestMain(m *testing.M) {
	os.Exit(suite.Run(m, sandbox.ClusterOptions{Name: "objects", OLM: true, OpenShift: true}))
}

type cluster struct{ *agenttest.Case }

// TestObjects runs its scenarios on one install, which the first of them makes.
func TestObjects(t *testing.T) {
	c := suite.Begin(t)
	c.Publish(olm.GitOps(olm.Chain("latest", version)))
	for _, scenario := range []struct {
		name string
		test func(*testing.T, cluster)
	}{
		{"AroundTheInstall", testAroundTheInstall},
		{"TheDefaultInstance", testTheDefaultInstance},
		{"DriftAndSyncPolicies", testDriftAndSyncPolicies},
		{"Pruning", testPruning},
		{"WhatIsKept", testWhatIsKept},
		{"RestartsWaitForTheWindow", testRestartsWaitForTheWindow},
		{"TroubleStopsNoOtherItem", testTroubleStopsNoOtherItem},
	} {
		if !t.Run(scenario.name, func(t *testing.T) {
			turn := *c
			turn.T = t
			scenario.test(t, cluster{&turn})
		}) {
			t.FailNow()
		}
	}
}

// set replaces the spec with some fields, a sync policy and items.
func (c cluster) set(fields, syncPolicy string, items ...string) {
	c.T.Helper()
	c.Set("{%s, objects: {syncPolicy: %q, items: [%s]}}", fields, syncPolicy, strings.Join(items, ", "))
}

// namespace returns an item that may be pruned with all that it holds.
func namespace(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, annotations: {%s: 'true'}}}", name, v1alpha1.PruneCascadeAnnotation)
}

func configMap(namespace, name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {%s}}", namespace, name, data)
}

// get returns a field of an object, or "" if there is no such object.
func (c cluster) get(namespace, object, path string) string {
	c.T.Helper()
	return c.Run("get", "-n", namespace, object, "--ignore-not-found", "-o", "jsonpath={"+path+"}")
}

func (c cluster) await(namespace, object, path, want string) {
	c.T.Helper()
	c.Eventually(fmt.Sprintf("%s of %s to be %q", path, object, want), func() error {
		if got := c.get(namespace, object, path); got != want {
			return fmt.Errorf("it is %q", got)
		}
		return nil
	})
}

// assertAtRest checks that the agent asks for nothing, even when a change makes it look again.
func (c cluster) assertAtRest(change ...string) {
	c.T.Helper()
	c.Settle()
	since := time.Now()
	c.Run(change...)
	c.Settle()
	for _, request := range c.Requests(since) {
		assert.Equal(c.T, "watch", request.Verb, request.String())
	}
}

// firstWrite returns the place among the agent's writes of the first that begins so, or -1.
func (c cluster) firstWrite(since time.Time, prefix string) int {
	c.T.Helper()
	return slices.IndexFunc(c.Writes(since), func(write string) bool { return strings.HasPrefix(write, prefix) })
}

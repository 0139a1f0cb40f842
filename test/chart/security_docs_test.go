package chart_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
)

func TestTheDocsListEachProgramsRights(t *testing.T) {
	page, err := os.ReadFile("../../docs/security.md")
	require.NoError(t, err)
	manager, agent := render(t, "--set-json=manager.leaseReaders=[]"), manifests.Agent("agents")
	for heading, granted := range map[string]sets.Set[string]{
		"The manager": rights("", managerRole(t, manager).Rules...).Union(rights("own", one[*rbacv1.Role](t, manager).Rules...)),
		"The agent":   rights("", agent.ClusterRole.Rules...).Union(rights("own", agent.Role.Rules...)),
	} {
		t.Run(heading, func(t *testing.T) {
			documented := documentedRights(t, string(page), heading)
			assert.Empty(t, sets.List(granted.Difference(documented)), "docs/security.md lacks these")
			assert.Empty(t, sets.List(documented.Difference(granted)), "docs/security.md has these, which no role grants")
		})
	}
}

// rights spells out each single thing that rules allow.
func rights(scope string, rules ...rbacv1.PolicyRule) sets.Set[string] {
	each := sets.New[string]()
	for _, rule := range rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, url := range rule.NonResourceURLs {
				each.Insert(verb + " " + url)
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						each.Insert(fmt.Sprintf("%s %s of %s (name %q, scope %q)", verb, resource, cmp.Or(group, "core"), name, scope))
					}
				}
			}
		}
	}
	return each
}

// documentedRights reads the table under a heading.
func documentedRights(t *testing.T, page, heading string) sets.Set[string] {
	t.Helper()
	_, section, found := strings.Cut(page, "\n### "+heading+"\n")
	require.True(t, found, "no such heading")
	section, _, _ = strings.Cut(section, "\n#")
	rows := slices.DeleteFunc(strings.Split(section, "\n"), func(line string) bool { return !strings.HasPrefix(line, "|") })
	require.Greater(t, len(rows), 2, "no table")

	list := func(cell string) []string { return strings.Fields(strings.ReplaceAll(cell, ",", " ")) }
	documented := sets.New[string]()
	for _, row := range rows[2:] {
		cells := strings.Split(strings.Trim(row, "|"), "|")
		require.Len(t, cells, 6, row)
		documented = documented.Union(rights(strings.TrimSpace(cells[0]), rbacv1.PolicyRule{
			APIGroups: list(cells[1]), Resources: list(cells[2]), ResourceNames: list(cells[3]), Verbs: list(cells[4]),
		}))
	}
	return documented
}

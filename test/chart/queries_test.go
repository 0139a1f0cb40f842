package chart_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/VictoriaMetrics/metricsql"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/metrics"
)

var (
	// labelValues is Grafana's query for a variable.
	labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	// labelUse is a label in an alert's text or in a panel's legend.
	labelUse = regexp.MustCompile(`\$labels\.(\w+)|\{\{(\w+)\}\}`)
)

// query is PromQL, and the text that is filled in from its result.
type query struct{ expr, text string }

type alert struct {
	Alert, Expr string
	Annotations map[string]string
}

func alerts(t *testing.T, rendered documents) []alert {
	var rules []alert
	convert(t, rendered.at(t, prometheusRule, "spec", "groups", 0, "rules"), &rules)
	require.NotEmpty(t, rules)
	return rules
}

func queries(t *testing.T, rendered documents) []query {
	var found []query
	for _, rule := range alerts(t, rendered) {
		found = append(found, query{rule.Expr, rule.Annotations["summary"] + rule.Annotations["description"]})
	}
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	content, _ := rendered.at(t, "ConfigMap/hub/gitops-policy-dashboard", "data", "gitops-policy.json").(string)
	require.NoError(t, json.Unmarshal([]byte(content), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets, panel.Title)
		for _, target := range panel.Targets {
			found = append(found, query{target.Expr, target.LegendFormat})
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			match := labelValues.FindStringSubmatch(variable.Query)
			require.NotNil(t, match, variable.Query)
			found = append(found, query{match[1], "{{" + match[2] + "}}"})
		}
	}
	return found
}

// labelSet has the values of each label.
type labelSet map[string][]string

// served returns the labels of each metric in a real scrape, together with those that the manager's
// collector adds for a rollout and for a cluster that has answered.
func served(t *testing.T, scraped string) map[string]labelSet {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(func() (metrics.Fleet, error) {
		return metrics.Fleet{Policies: []metrics.Policy{{
			Status:  &v1alpha1.GitOpsPolicyStatus{Rollout: &v1alpha1.RolloutStatus{Stages: []v1alpha1.StageStatus{{Name: "rest"}}}},
			Targets: []*v1alpha1.GitOpsTarget{{Status: v1alpha1.GitOpsTargetStatus{InstalledVersion: "1.14.0"}}},
		}}}, nil
	}))
	families, err := registry.Gather()
	require.NoError(t, err)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	parsed, err := parser.TextToMetricFamilies(strings.NewReader(scraped))
	require.NoError(t, err)

	known := map[string]labelSet{}
	for _, family := range slices.AppendSeq(families, maps.Values(parsed)) {
		// The Prometheus operator names the job after the Service.
		name, labels := family.GetName(), labelSet{"job": {metricsService}}
		if family.GetType() == dto.MetricType_HISTOGRAM {
			name, labels["le"] = name+"_bucket", nil
		}
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				labels[label.GetName()] = append(labels[label.GetName()], label.GetValue())
			}
		}
		known[name] = labels
	}
	return known
}

// checkQueries checks every metric, label and fixed label value of the alerts and the dashboard.
func checkQueries(t *testing.T, scraped string) {
	known := served(t, scraped)
	for _, q := range queries(t, renderAny(t, monitoring)) {
		expr, err := metricsql.Parse(q.expr)
		require.NoError(t, err, q.expr)
		labels := resultLabels(t, known, expr)
		for _, use := range labelUse.FindAllStringSubmatch(q.text, -1) {
			assert.Contains(t, labels, use[1]+use[2], "the result of %s", q.expr)
		}
	}
}

// resultLabels returns the labels of an expression's result, and checks those that it uses.
func resultLabels(t *testing.T, known map[string]labelSet, expr metricsql.Expr) []string {
	of := func(args ...metricsql.Expr) (labels []string) {
		for _, arg := range args {
			labels = append(labels, resultLabels(t, known, arg)...)
		}
		return labels
	}
	switch e := expr.(type) {
	case *metricsql.NumberExpr:
		return nil
	case *metricsql.RollupExpr:
		return of(e.Expr)
	case *metricsql.FuncExpr:
		// The parser also knows functions that Prometheus lacks.
		assert.Contains(t, []string{"absent", "histogram_quantile", "rate", "vector"}, e.Name)
		return of(e.Args...)
	case *metricsql.BinaryOpExpr:
		labels := of(e.Left, e.Right)
		assert.Subset(t, labels, e.GroupModifier.Args, "%s", e.AppendString(nil))
		return labels
	case *metricsql.AggrFuncExpr:
		require.NotEqual(t, "without", e.Modifier.Op, "name the labels to keep, so that the pod's are dropped")
		assert.Subset(t, of(e.Args...), e.Modifier.Args, "%s", e.AppendString(nil))
		return e.Modifier.Args
	case *metricsql.MetricExpr:
		name, filters := e.LabelFilterss[0][0].Value, e.LabelFilterss[0][1:]
		labels, registered := known[name]
		require.True(t, registered, "the manager has no metric %s", name)
		for _, filter := range filters {
			if assert.Contains(t, labels, filter.Label, name) && !filter.IsRegexp {
				assert.Contains(t, labels[filter.Label], filter.Value, "label %s of %s", filter.Label, name)
			}
		}
		return slices.Collect(maps.Keys(labels))
	}
	require.Failf(t, "unknown kind of expression", "%T", expr)
	return nil
}

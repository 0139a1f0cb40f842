package chart_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	"sigs.k8s.io/yaml"
)

func TestHealthCheck(t *testing.T) {
	var patch struct {
		Spec struct{ ExtraConfig map[string]string }
	}
	text := renderAny(t, delivery).at(t, "ConfigMap/openshift-gitops/gitops-policy-health", "data", "patch")
	require.NoError(t, yaml.UnmarshalStrict([]byte(text.(string)), &patch))
	script := patch.Spec.ExtraConfig["resource.customizations.health.gitops.open-cluster-management.io_GitOpsPolicy"]

	const (
		ready       = `{type: Ready, status: "True", message: ready}`
		notReady    = `{type: Ready, status: "False", message: not ready}`
		unknown     = `{type: Ready, status: Unknown, message: offline}`
		stalled     = `{type: Stalled, status: "True", message: halted}`
		notStalled  = `{type: Stalled, status: "False"}`
		reconciling = `{type: Reconciling, status: "True", message: rolling out}`
	)
	current := func(compliant, conditions string) string {
		return "{observedGeneration: 2, compliant: " + compliant + ", conditions: [" + conditions + "]}"
	}
	for name, tt := range map[string]struct{ status, health, message string }{
		"no status":           {"null", "Progressing", "present spec"},
		"an earlier success":  {"{observedGeneration: 1, conditions: [" + ready + "]}", "Progressing", "present spec"},
		"an earlier failure":  {"{observedGeneration: 1, conditions: [" + stalled + "]}", "Progressing", "present spec"},
		"no conditions":       {"{observedGeneration: 2}", "Progressing", "Ready condition"},
		"compliant":           {current("Compliant", notStalled+","+ready), "Healthy", "ready"},
		"no clusters":         {current("null", ready), "Healthy", "ready"},
		"a running rollout":   {current("NonCompliant", notReady+","+reconciling), "Progressing", "rolling out"},
		"a halted rollout":    {current("Pending", notReady+","+stalled), "Degraded", "halted"},
		"stalled comes first": {current("Compliant", reconciling+","+ready+","+stalled), "Degraded", "halted"},
		"a violation":         {current("NonCompliant", notReady), "Degraded", "not ready"},
		"held back":           {current("Pending", notReady), "Progressing", "not ready"},
		"an offline cluster":  {current("Unknown", unknown), "Progressing", "offline"},
	} {
		t.Run(name, func(t *testing.T) {
			result := runLua(t, script, "{metadata: {generation: 2}, status: "+tt.status+"}")
			assert.Equal(t, lua.LString(tt.health), result.RawGetString("status"))
			assert.Contains(t, result.RawGetString("message").String(), tt.message)
		})
	}
}

// runLua runs a script on a YAML object. Argo CD gives a script at least this: the base functions, and obj.
func runLua(t *testing.T, script, object string) *lua.LTable {
	var decoded any
	require.NoError(t, yaml.Unmarshal([]byte(object), &decoded))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	state.SetContext(ctx)
	state.Pop(lua.OpenBase(state))
	state.SetGlobal("obj", toLua(state, decoded))
	require.NoError(t, state.DoString(script))
	result := state.ToTable(-1)
	require.NotNil(t, result, "the script returns a table")
	return result
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		table := state.NewTable()
		for _, item := range value {
			table.Append(toLua(state, item))
		}
		return table
	case map[string]any:
		table := state.NewTable()
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
		return table
	default:
		return lua.LNil
	}
}

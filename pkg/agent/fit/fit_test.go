package fit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func size(cores, gibibytes int) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(cores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(gibibytes)<<30, resource.BinarySI),
	}
}

func asking(requests corev1.ResourceList) *corev1.PodSpec {
	return &corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}
}

// cluster has an empty node, n0, n1 and so on, of each size.
func cluster(sizes ...corev1.ResourceList) *Cluster {
	c := &Cluster{Usage: map[string]Usage{}}
	for i, allocatable := range sizes {
		name := fmt.Sprint("n", i)
		allocatable = allocatable.DeepCopy()
		allocatable[corev1.ResourcePods] = resource.MustParse("10")
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Set{corev1.LabelHostname: name}},
			Status:     corev1.NodeStatus{Allocatable: allocatable, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		TrimNode(node)
		c.Nodes, c.Usage[name] = append(c.Nodes, node), Usage{}
	}
	return c
}

// run puts a pod on a node.
func (c *Cluster) run(node string, requests corev1.ResourceList) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(node, "-", len(c.Usage[node])))}, Spec: *asking(requests)}
	pod.Spec.NodeName = node
	workload.TrimPod(pod)
	c.Usage[node][pod.UID] = requestsOf(pod)
	return pod
}

func pods(name string, replicas int, requests corev1.ResourceList) Workload {
	return Workload{Name: name, Replicas: replicas, Spec: asking(requests)}
}

func apart(w Workload) Workload {
	w.Labels = labels.Set{"app": w.Name}
	w.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
		{LabelSelector: &metav1.LabelSelector{MatchLabels: w.Labels}, TopologyKey: corev1.LabelHostname},
	}}}
	return w
}

func cause(o *Obstacle) Cause {
	if o == nil {
		return 0
	}
	return o.Cause
}

func TestCountsAllPodsTogether(t *testing.T) {
	seven := []Workload{pods("servers", 6, size(1, 1)), pods("controller", 1, size(1, 1))}
	assert.Nil(t, cluster(size(7, 7)).Check(nil, seven...))
	for lacking, c := range map[string]*Cluster{"cpu": cluster(size(6, 7)), "memory": cluster(size(7, 6)), "pods": cluster(size(7, 7))} {
		for range 4 {
			c.run("n0", nil)
			if lacking != "pods" {
				break
			}
		}
		obstacle := c.Check(nil, seven...)
		require.Equal(t, NoRoom, cause(obstacle), lacking)
		assert.Contains(t, obstacle.Message, "the 7 new pods together request 7 of cpu and 7Gi of memory, and the nodes that fit (n0) have too little room for "+lacking+";")
		assert.Nil(t, c.CheckNodes(nil, seven...))
	}
}

func TestRoom(t *testing.T) {
	one := size(1, 1)
	for name, tc := range map[string]struct {
		nodes []corev1.ResourceList
		given func(*Cluster) []Workload
		want  Cause
	}{
		"others have taken the room": {[]corev1.ResourceList{size(2, 2)}, func(c *Cluster) []Workload {
			c.run("n0", size(1, 2))
			return []Workload{pods("a", 1, one)}
		}, NoRoom},
		"what is not requested need not be free": {[]corev1.ResourceList{size(2, 2)}, func(c *Cluster) []Workload {
			c.run("n0", size(3, 1))
			return []Workload{pods("a", 1, size(0, 1))}
		}, 0},
		"a pod cannot be split": {[]corev1.ResourceList{one, one}, func(*Cluster) []Workload { return []Workload{pods("a", 1, size(2, 2))} }, NoRoom},
		"a small pod may take the only large node": {[]corev1.ResourceList{size(2, 2), one}, func(*Cluster) []Workload {
			return []Workload{pods("small", 1, one), pods("large", 1, size(2, 2))}
		}, TightRoom},
		"no node need hold them all": {[]corev1.ResourceList{size(5, 5), size(5, 5)}, func(*Cluster) []Workload {
			return []Workload{pods("small", 6, one), pods("large", 1, size(2, 2))}
		}, 0},
		"a replaced pod frees its room": {[]corev1.ResourceList{one}, func(c *Cluster) []Workload {
			return []Workload{{Replicas: 1, Spec: asking(one), Pods: []*corev1.Pod{c.run("n0", one)}}}
		}, 0},
		"but not for its own surge pod": {[]corev1.ResourceList{one}, func(c *Cluster) []Workload {
			return []Workload{{Replicas: 1, Spec: asking(one), Pods: []*corev1.Pod{c.run("n0", one)}, Surges: true}}
		}, TightRoom},
		"surge pods take turns": {[]corev1.ResourceList{size(4, 4)}, func(c *Cluster) (all []Workload) {
			for range 3 {
				all = append(all, Workload{Replicas: 1, Spec: asking(one), Pods: []*corev1.Pod{c.run("n0", one)}, Surges: true})
			}
			return all
		}, 0},
		"a pod that stays keeps its room, and needs no more": {[]corev1.ResourceList{size(2, 2)}, func(c *Cluster) []Workload {
			return []Workload{{Replicas: 1, Spec: asking(one), Pods: []*corev1.Pod{c.run("n0", one)}, Surges: true, Stays: true}, pods("a", 1, one)}
		}, 0},
		"pods that keep apart need room on each node": {[]corev1.ResourceList{size(9, 9), size(9, 9), one}, func(*Cluster) []Workload {
			return []Workload{apart(pods("redis", 3, size(2, 2)))}
		}, NoRoom},
		"and a spare node if they surge": {[]corev1.ResourceList{size(9, 9)}, func(c *Cluster) []Workload {
			return []Workload{apart(Workload{Name: "proxy", Replicas: 1, Spec: asking(one), Pods: []*corev1.Pod{c.run("n0", one)}, Surges: true})}
		}, NoNodes},
		"a limit stands for a missing request": {[]corev1.ResourceList{one}, func(*Cluster) []Workload {
			w := pods("a", 1, nil)
			w.Spec.Containers[0].Resources.Limits = size(2, 1)
			return []Workload{w}
		}, NoRoom},
		"an init container counts": {[]corev1.ResourceList{one}, func(*Cluster) []Workload {
			template := &corev1.PodTemplateSpec{Spec: *asking(one)}
			template.Spec.InitContainers = asking(size(2, 1)).Containers
			workload.TrimTemplate(template)
			return []Workload{{Replicas: 1, Spec: &template.Spec}}
		}, NoRoom},
		"so does what admission added to the present pod": {[]corev1.ResourceList{one}, func(*Cluster) []Workload {
			w := workload.FromStatefulSet(&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
			pod := &corev1.Pod{Spec: *asking(size(2, 1))}
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: workload.StatefulSet, Name: "a", Controller: new(true)}}
			return []Workload{WorkloadOf(w, &w.Template.Spec, []*corev1.Pod{pod})}
		}, NoRoom},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster(tc.nodes...)
			obstacle := c.Check(nil, tc.given(c)...)
			assert.Equal(t, tc.want, cause(obstacle), "%v", obstacle)
		})
	}
}

// TestWhatPassesFitsInAnyOrder replaces the pods in random orders, each onto a random node with room.
func TestWhatPassesFitsInAnyOrder(t *testing.T) {
	random, passed := rand.New(rand.NewPCG(1, 1)), 0
	for scene := range 3000 {
		var sizes []corev1.ResourceList
		for range 1 + random.IntN(4) {
			sizes = append(sizes, size(3+random.IntN(10), 3+random.IntN(10)))
		}
		c := cluster(sizes...)
		var workloads []Workload
		for i := range 1 + random.IntN(4) {
			w := pods(fmt.Sprint("w", i), 1+random.IntN(2), size(random.IntN(4), random.IntN(4)))
			if w.Surges = random.IntN(2) == 0; random.IntN(4) == 0 {
				w = apart(w)
			}
			for _, n := range random.Perm(len(sizes) + 2)[:w.Replicas] {
				if n < len(sizes) {
					w.Pods = append(w.Pods, c.run(c.Nodes[n].Name, size(random.IntN(3), random.IntN(3))))
				}
			}
			workloads = append(workloads, w)
		}
		if c.Check(nil, workloads...) != nil {
			continue
		}
		passed++
		for range 20 {
			require.True(t, replaceAll(random, c, workloads), "scene %d", scene)
		}
	}
	assert.Greater(t, passed, 1000)
}

// replaceAll plays the controllers and the scheduler, and reports whether every new pod found a node.
func replaceAll(random *rand.Rand, c *Cluster, workloads []Workload) bool {
	free := map[string]amount{}
	for _, node := range c.Nodes {
		free[node.Name] = amountOf(node.Status.Allocatable)
		for _, request := range c.Usage[node.Name] {
			free[node.Name] = free[node.Name].minus(request)
		}
	}
	// old has a nil for each pod that runs on some other node.
	old, placed := make([][]*corev1.Pod, len(workloads)), make([][]string, len(workloads))
	for i, w := range workloads {
		old[i] = append(slices.Clone(w.Pods), make([]*corev1.Pod, w.Replicas-len(w.Pods))...)
		random.Shuffle(w.Replicas, func(a, b int) { old[i][a], old[i][b] = old[i][b], old[i][a] })
	}
	step := func(i int) bool {
		w, request, count := workloads[i], templateRequests(workloads[i].Spec), len(old[i])+len(placed[i])
		if len(old[i]) > 0 && (count > w.Replicas || count == w.Replicas && !w.Surges) {
			if pod := old[i][0]; pod != nil {
				free[pod.Spec.NodeName] = free[pod.Spec.NodeName].plus(requestsOf(pod))
			}
			old[i] = old[i][1:]
			return true
		}
		for _, n := range random.Perm(len(c.Nodes)) {
			name := c.Nodes[n].Name
			taken := slices.Contains(placed[i], name) || slices.ContainsFunc(old[i], func(p *corev1.Pod) bool { return p != nil && p.Spec.NodeName == name })
			if len(placed[i]) < w.Replicas && len(free[name].lacks(request)) == 0 && (w.antiAffinityKey() == "" || !taken) {
				free[name], placed[i] = free[name].minus(request), append(placed[i], name)
				return true
			}
		}
		return false
	}
	for moved := true; moved; {
		moved = slices.ContainsFunc(random.Perm(len(workloads)), step)
	}
	return slices.EqualFunc(workloads, placed, func(w Workload, nodes []string) bool { return len(nodes) == w.Replicas })
}

func TestSelector(t *testing.T) {
	c := &Cluster{OpenShift: true, DefaultSelector: "zone=default"}
	for want, annotations := range map[string]labels.Set{
		"zone=default": nil,
		"":             {OpenShiftAnnotation: ""},
		"zone=a":       {OpenShiftAnnotation: "zone=a"},
		"zone=b":       {OpenShiftAnnotation: "zone=a", AlphaAnnotation: "zone=b"},
	} {
		selector, err := c.Selector(annotations)
		require.NoError(t, err)
		assert.Equal(t, want, selector.String())
	}
	selector, err := new(Cluster).Selector(labels.Set{OpenShiftAnnotation: "zone=a"})
	require.NoError(t, err)
	assert.Empty(t, selector, "only OpenShift reads its annotation")
}

func TestUsageLeavesOutPodsThatHoldNoRoom(t *testing.T) {
	pod := func(uid types.UID, phase corev1.PodPhase, deleted *metav1.Time) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid, DeletionTimestamp: deleted}, Status: corev1.PodStatus{Phase: phase}}
	}
	assert.Equal(t, Usage{"starting": {slots: 1}, "stuck": {slots: 1}}, UsageOf([]*corev1.Pod{
		pod("starting", corev1.PodPending, nil), pod("done", corev1.PodSucceeded, nil), pod("evicted", corev1.PodFailed, nil),
		pod("leaving", corev1.PodRunning, new(metav1.NewTime(epoch.Add(time.Second)))), pod("stuck", corev1.PodRunning, new(metav1.NewTime(epoch))),
	}, epoch))
}

func TestReadsFewPodsAndSeldom(t *testing.T) {
	var (
		r        Gatherer
		reads    int
		obstacle *Obstacle
	)
	c := cluster(slices.Repeat([]corev1.ResourceList{size(2, 2)}, 50)...)
	decide := func(now time.Time, fresh bool, workloads ...Workload) time.Time {
		reads = 0
		result, err := r.decide(c, now, fresh, func(c *Cluster) action.Result {
			obstacle = c.Check(nil, workloads...)
			return action.Result{}
		}, func(string) ([]*corev1.Pod, error) {
			reads++
			return nil, nil
		})
		require.NoError(t, err)
		return result.RecheckAt
	}
	small, large := pods("small", 1, size(1, 1)), pods("large", 1, size(3, 3))

	decide(epoch, false, small)
	assert.Nil(t, obstacle)
	assert.Equal(t, firstBatch, reads, "it stops once the pods fit")
	decide(epoch, false, small)
	assert.Zero(t, reads)
	decide(epoch, true, small)
	assert.Equal(t, firstBatch, reads, "what cannot be undone gets fresh pods")

	now := decide(epoch, false, large)
	assert.Equal(t, NoRoom, cause(obstacle))
	for _, wait := range []time.Duration{50 * time.Second, 100 * time.Second, maxUsageAge, maxUsageAge} {
		next := decide(now, false, large)
		assert.Equal(t, 50, reads)
		assert.Equal(t, wait, next.Sub(now))
		now = next
	}

	assert.Zero(t, decide(now, false))
	assert.Zero(t, r, "nothing is kept once no check asks")
}

package fit

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	roomAdvice = "make room, add nodes, or change the placement or the requests"
	// rounding is more than the error in a sum of shares, and less than the share of one byte.
	rounding = 1e-13
)

// demand is a workload whose pods are to be replaced.
type demand struct {
	Workload
	// request is that of one new pod.
	request amount
	nodes   []*corev1.Node
}

// room is the free room of the nodes, once the pods that are to be replaced have gone.
type room struct {
	free    map[string]amount
	demands []demand
}

func (c *Cluster) checkRoom(selector labels.Set, workloads []Workload) *Obstacle {
	if len(workloads) == 0 {
		return nil
	}
	r, freed, unread := room{free: map[string]amount{}}, sets.New[types.UID](), sets.New[string]()
	for _, w := range workloads {
		nodes, _ := c.allowed(selector, w)
		r.demands = append(r.demands, demand{w, templateRequests(w.Spec).plus(w.added), nodes})
		for _, pod := range w.Pods {
			freed.Insert(pod.UID)
		}
	}
	for _, d := range r.demands {
		for _, node := range d.nodes {
			if usage, read := c.Usage[node.Name]; !read {
				unread.Insert(node.Name)
			} else if _, known := r.free[node.Name]; !known {
				r.free[node.Name] = usage.free(node, freed)
			}
		}
	}
	c.counted = true
	obstacle := r.obstacle()
	if obstacle != nil {
		c.unread = unread.Union(c.unread)
	}
	return obstacle
}

func (u Usage) free(node *corev1.Node, freed sets.Set[types.UID]) amount {
	free := amountOf(node.Status.Allocatable)
	for uid, request := range u {
		if !freed.Has(uid) {
			free = free.minus(request)
		}
	}
	return free.atLeast(amount{})
}

func (r room) obstacle() *Obstacle {
	var free, total amount
	for _, d := range r.demands {
		if !r.holds(d, nil, d.siblings()) {
			return &Obstacle{NoRoom, fmt.Sprintf("too few nodes have room for %s, whose pods each request %s (%s); %s",
				d.Name, d.request, text.List(r.full(d)), roomAdvice)}
		}
		for range d.Replicas {
			total = total.plus(d.request)
		}
	}
	for _, f := range r.free {
		free = free.plus(f)
	}
	nodes := text.List(slices.Sorted(maps.Keys(r.free)))
	if lacking := free.lacks(total); len(lacking) > 0 {
		return &Obstacle{NoRoom, fmt.Sprintf("the %d new pods together request %s, and the nodes that fit (%s) have too little room for %s; %s",
			total[slots], total, nodes, strings.Join(lacking, " and "), roomAdvice)}
	}
	for i, d := range r.demands {
		if rivals, siblings := r.rivals(i); !r.holds(d, rivals, siblings) {
			return &Obstacle{TightRoom, fmt.Sprintf(
				"the nodes that fit (%s) are so full that, among the other new pods and the old ones that wait for them, a pod of %s may find no room for %s; %s",
				nodes, d.Name, d.request, roomAdvice)}
		}
	}
	return nil
}

// full says what each node lacks that has no room for one of a workload's pods.
func (r room) full(d demand) (refusals []string) {
	for _, node := range d.nodes {
		if lacking := r.free[node.Name].lacks(d.request); len(lacking) > 0 {
			refusals = append(refusals, node.Name+" has too little room for "+strings.Join(lacking, " and "))
		}
	}
	return refusals
}

// siblings returns how many other pods of the workload each keep a new one off their nodes.
func (d demand) siblings() int {
	if d.topology() == "" {
		return 0
	}
	return d.Replicas - 1
}

// rivals returns the most that can be on the nodes of one demand while the last of its pods waits for
// room. Another workload then has, for each replica, an old pod or a new one. The demand itself has one
// pod fewer, unless it surges: then the old pod is still there.
func (r room) rivals(index int) (rivals []amount, siblings int) {
	nodes := r.demands[index].nodes
	for i, d := range r.demands {
		old, size, count := d.podsOn(nodes), d.request, d.Replicas
		for _, pod := range old {
			size = size.atLeast(requestsOf(pod))
		}
		if i == index && (!d.Surges || len(old) == 0) {
			count--
		}
		switch {
		case i == index && d.topology() != "":
			siblings = count
		case len(old) > 0 || slices.ContainsFunc(d.nodes, func(node *corev1.Node) bool { return slices.Contains(nodes, node) }):
			rivals = append(rivals, slices.Repeat([]amount{size}, count)...)
		}
	}
	return rivals, siblings
}

// holds reports whether a pod finds room wherever the scheduler has put its rivals. That some packing
// exists is not enough: the scheduler takes one pod at a time, and never moves one to make room.
//
// To keep the pod out, the rivals must fill each node that has room for it, in at least one resource.
// That takes at least one rival, and at least a certain share of all that the rivals request. So the pod
// is safe if there are more such nodes than rivals, or if those shares come to more than the rivals have.
func (r room) holds(d demand, rivals []amount, siblings int) bool {
	var total amount
	for _, rival := range rivals {
		total = total.plus(rival)
	}
	var scarce [len(resources)]bool
	shares, topology := map[string]float64{}, d.topology()
	for _, node := range d.nodes {
		free := r.free[node.Name]
		if len(free.lacks(d.request)) > 0 {
			continue
		}
		share := math.Inf(1)
		for i, spare := range free.minus(d.request) {
			if d.request[i] > 0 && total[i] > spare {
				scarce[i], share = true, min(share, float64(spare+1)/float64(total[i]))
			}
		}
		shares[domain(node, topology)] += share
	}
	if len(shares)-siblings > len(rivals) {
		return true
	}
	var needed, available float64
	// At worst the siblings have taken the emptiest nodes.
	for _, share := range slices.Sorted(maps.Values(shares))[:max(len(shares)-siblings, 0)] {
		needed += share
	}
	for _, rival := range rivals {
		var largest float64
		for i := range resources {
			if scarce[i] {
				largest = max(largest, float64(rival[i])/float64(total[i]))
			}
		}
		available += largest
	}
	return needed > available+rounding
}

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
	// rounding absorbs floating-point error in a sum of shares. It is smaller than the share of one byte.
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
		nodes, _ := c.eligibleNodes(selector, w)
		r.demands = append(r.demands, demand{w, templateRequests(w.Spec).plus(w.added), nodes})
		for _, pod := range w.Pods {
			freed.Insert(pod.UID)
		}
	}
	for _, d := range r.demands {
		for _, node := range d.nodes {
			if usage, listed := c.Usage[node.Name]; !listed {
				unread.Insert(node.Name)
			} else if _, known := r.free[node.Name]; !known {
				r.free[node.Name] = usage.free(node, freed)
			}
		}
	}
	c.neededUsage = true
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
		if !r.alwaysFits(d, nil, d.siblings()) {
			return &Obstacle{NoRoom, fmt.Sprintf("too few nodes have room for %s, whose pods each request %s (%s); %s",
				d.Name, d.request, text.List(r.fullNodes(d)), roomAdvice)}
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
		if competing, siblings := r.competingPods(i); !r.alwaysFits(d, competing, siblings) {
			return &Obstacle{TightRoom, fmt.Sprintf(
				"the nodes that fit (%s) are so full that, among the other new pods and the old ones that wait for them, a pod of %s may find no room for %s; %s",
				nodes, d.Name, d.request, roomAdvice)}
		}
	}
	return nil
}

// fullNodes lists the nodes that have no room for one of a workload's pods, with the resources that each lacks.
func (r room) fullNodes(d demand) (causes []string) {
	for _, node := range d.nodes {
		if lacking := r.free[node.Name].lacks(d.request); len(lacking) > 0 {
			causes = append(causes, node.Name+" has too little room for "+strings.Join(lacking, " and "))
		}
	}
	return causes
}

// siblings returns how many of the workload's other pods exclude a new pod from their nodes by anti-affinity.
func (d demand) siblings() int {
	if d.antiAffinityKey() == "" {
		return 0
	}
	return d.Replicas - 1
}

// competingPods returns the worst case of what else is on the eligible nodes of one demand when its last pod is
// scheduled. Every other workload then has an old or a new pod for each replica. The demand itself has one pod fewer,
// unless it surges, in which case its old pod is still there. Its own pods are returned as siblings if they have
// anti-affinity.
func (r room) competingPods(index int) (competing []amount, siblings int) {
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
		case i == index && d.antiAffinityKey() != "":
			siblings = count
		case len(old) > 0 || slices.ContainsFunc(d.nodes, func(node *corev1.Node) bool { return slices.Contains(nodes, node) }):
			competing = append(competing, slices.Repeat([]amount{size}, count)...)
		}
	}
	return competing, siblings
}

// alwaysFits reports whether a pod finds room no matter where the scheduler has put the competing pods. It is not
// enough that some packing exists: the scheduler places one pod at a time, and never moves one to make room.
//
// To keep the pod out, the competing pods must fill every node that has room for it, in at least one resource. Filling
// a node takes at least one pod, and at least a certain share of the competing pods' total requests. So the pod is
// safe if there are more such nodes than competing pods, or if the shares add up to more than those pods have.
func (r room) alwaysFits(d demand, competing []amount, siblings int) bool {
	var total amount
	for _, competitor := range competing {
		total = total.plus(competitor)
	}
	var scarce [len(resources)]bool
	shares, topology := map[string]float64{}, d.antiAffinityKey()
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
		shares[topologyDomain(node, topology)] += share
	}
	if len(shares)-siblings > len(competing) {
		return true
	}
	var needed, available float64
	// At worst the siblings have taken the emptiest nodes.
	for _, share := range slices.Sorted(maps.Values(shares))[:max(len(shares)-siblings, 0)] {
		needed += share
	}
	for _, competitor := range competing {
		var largest float64
		for i := range resources {
			if scarce[i] {
				largest = max(largest, float64(competitor[i])/float64(total[i]))
			}
		}
		available += largest
	}
	return needed > available+rounding
}

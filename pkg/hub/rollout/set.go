package rollout

import (
	"cmp"
	"iter"

	"github.com/google/btree"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// set holds names of clusters, ordered by a key and then by name.
type set[K any] struct{ tree *btree.BTreeG[setEntry[K]] }

type setEntry[K any] struct {
	key  K
	name string
}

const treeDegree = 16

func newSet[K any](compare func(a, b K) int) set[K] {
	return set[K]{btree.NewG(treeDegree, func(a, b setEntry[K]) bool {
		return cmp.Or(compare(a.key, b.key), cmp.Compare(a.name, b.name)) < 0
	})}
}

// add puts a name in if n is 1, and takes it out if n is -1. So one function can both record a cluster and undo that.
func (s set[K]) add(key K, name string, n int) {
	if n > 0 {
		s.tree.ReplaceOrInsert(setEntry[K]{key, name})
	} else {
		s.tree.Delete(setEntry[K]{key, name})
	}
}

func (s set[K]) size() int { return s.tree.Len() }

func (s set[K]) first() (K, string, bool) {
	entry, ok := s.tree.Min()
	return entry.key, entry.name, ok
}

func (s set[K]) last() (K, bool) {
	entry, ok := s.tree.Max()
	return entry.key, ok
}

// all yields the entries in order. The set must not change meanwhile.
func (s set[K]) all() iter.Seq2[K, string] {
	return func(yield func(K, string) bool) {
		s.tree.Ascend(func(entry setEntry[K]) bool { return yield(entry.key, entry.name) })
	}
}

// nameSet is a set that is ordered only by name.
type nameSet struct{ set[struct{}] }

func newNameSet() nameSet { return nameSet{newSet(func(_, _ struct{}) int { return 0 })} }

// addIf is like add, and does nothing unless a condition holds.
func (s nameSet) addIf(condition bool, name string, n int) {
	if condition {
		s.add(struct{}{}, name, n)
	}
}

// firstNames returns up to limit names.
func (s nameSet) firstNames(limit int) []string {
	var names []string
	for _, name := range s.all() {
		if len(names) >= limit {
			break
		}
		names = append(names, name)
	}
	return names
}

func (s nameSet) names() []string { return s.firstNames(s.size()) }

// String lists the names for a message.
func (s nameSet) String() string { return text.ListOf(s.firstNames(text.Listed), s.size()) }

// counter counts the clusters that have each value. It has no entry for a count of zero.
type counter[K comparable] map[K]int

func (c counter[K]) add(key K, n int) {
	if c[key] += n; c[key] == 0 {
		delete(c, key)
	}
}

// addUnlessZero is like add, and does not count the zero value.
func (c counter[K]) addUnlessZero(key K, n int) {
	if key != *new(K) {
		c.add(key, n)
	}
}

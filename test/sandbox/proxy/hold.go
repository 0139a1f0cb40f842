package proxy

import (
	"context"
	"sync"
)

// Hold stops a program in the middle of its work, by keeping its writes waiting. Those for Leases pass.
type Hold struct {
	// Reached is closed once a write waits.
	Reached <-chan struct{}
	// Release lets all writes go on. It may be called more than once.
	Release func()

	passes   int
	reach    func()
	released <-chan struct{}
}

// HoldAfter lets n more writes through, and holds the later ones. It replaces any earlier hold.
func (p *Proxy) HoldAfter(n int) *Hold {
	reached, released := make(chan struct{}), make(chan struct{})
	hold := &Hold{
		Reached: reached, Release: sync.OnceFunc(func() { close(released) }),
		passes: n, reach: sync.OnceFunc(func() { close(reached) }), released: released,
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hold = hold
	return hold
}

// pass waits until a write may go on, and returns false if its caller has gone by then.
func (p *Proxy) pass(ctx context.Context) bool {
	p.mu.Lock()
	hold := p.hold
	held := hold != nil && hold.passes == 0
	if hold != nil && !held {
		hold.passes--
	}
	p.mu.Unlock()
	if !held {
		return true
	}
	hold.reach()
	select {
	case <-hold.released:
		return true
	case <-ctx.Done():
		return false
	}
}

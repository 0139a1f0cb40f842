package proxy

import (
	"context"
	"sync"
)

// Block stops a program in the middle of its work, by keeping its writes waiting. Those for Leases pass.
type Block struct {
	// Reached is closed once a write waits.
	Reached <-chan struct{}
	// Release lets all writes go on. It may be called more than once.
	Release func()

	passes   int
	reach    func()
	released <-chan struct{}
}

// BlockAfter lets n more writes through, and blocks the later ones. It replaces any earlier block.
func (p *Proxy) BlockAfter(n int) *Block {
	reached, released := make(chan struct{}), make(chan struct{})
	block := &Block{
		Reached: reached, Release: sync.OnceFunc(func() { close(released) }),
		passes: n, reach: sync.OnceFunc(func() { close(reached) }), released: released,
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.block = block
	return block
}

// pass waits until a write may go on, and returns false if its caller has gone by then.
func (p *Proxy) pass(ctx context.Context) bool {
	p.mu.Lock()
	block := p.block
	blocked := block != nil && block.passes == 0
	if block != nil && !blocked {
		block.passes--
	}
	p.mu.Unlock()
	if !blocked {
		return true
	}
	block.reach()
	select {
	case <-block.released:
		return true
	case <-ctx.Done():
		return false
	}
}

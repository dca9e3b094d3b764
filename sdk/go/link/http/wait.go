//go:build wasip1

package http

import (
	"context"
	"runtime"
	"slices"
	"sync"

	clock "folkmoot/internal/bindings/wasi_clocks_monotonic_clock"
	poll "folkmoot/internal/bindings/wasi_io_poll"
)

// yieldLimit keeps goroutines that never wait from delaying a response for ever.
const yieldLimit = 100

type waiter struct {
	ctx      context.Context
	pollable *poll.Pollable
	done     chan error
}

var (
	waitersLock sync.Mutex
	waiters     []waiter
)

// wait suspends this goroutine until the pollable is ready or the context ends, and drops the
// pollable.
//
// Blocking on the host stops every goroutine. So one goroutine blocks for all the waiters, only when
// no other can run, and only until the next timer.
func wait(ctx context.Context, pollable *poll.Pollable) error {
	defer pollable.Drop()
	done := make(chan error, 1)
	waitersLock.Lock()
	waiters = append(waiters, waiter{ctx, pollable, done})
	if len(waiters) == 1 {
		go func() {
			for pollOnce() {
			}
		}()
	}
	waitersLock.Unlock()
	return <-done
}

// pollOnce wakes the waiters that are ready, and reports whether any are left.
func pollOnce() bool {
	idleTime := runtime.FolkmootIdleTime()
	for yields := 0; idleTime == 0 && yields < yieldLimit; yields++ {
		runtime.Gosched()
		idleTime = runtime.FolkmootIdleTime()
	}

	waitersLock.Lock()
	defer waitersLock.Unlock()
	var pollables []*poll.Pollable
	for _, waiter := range waiters {
		pollables = append(pollables, waiter.pollable)
		if waiter.ctx.Err() != nil {
			idleTime = 0
		}
	}
	if idleTime >= 0 {
		timer := clock.SubscribeDuration(uint64(idleTime))
		defer timer.Drop()
		pollables = append(pollables, timer)
	}
	ready := poll.Poll(pollables)

	var left []waiter
	for index, waiter := range waiters {
		if slices.Contains(ready, uint32(index)) || waiter.ctx.Err() != nil {
			waiter.done <- context.Cause(waiter.ctx)
		} else {
			left = append(left, waiter)
		}
	}
	waiters = left
	return len(waiters) > 0
}

//go:build wasip1

package runtime

// FolkmootGrowHeap adds free pages to the heap, without touching them.
func FolkmootGrowHeap(bytes uintptr) {
	systemstack(func() {
		lock(&mheap_.lock)
		mheap_.grow(bytes / pageSize)
		unlock(&mheap_.lock)
	})
}

// FolkmootCollections returns how many garbage collections have finished.
func FolkmootCollections() uint32 { return memstats.numgc }

// FolkmootReseed gives the runtime new random numbers, which math/rand and maps draw from.
func FolkmootReseed() {
	globalRand.init = false
	randinit()
	mrandinit(getg().m)
}

// FolkmootReadEnvironment reads the environment variables again, for the syscall package.
func FolkmootReadEnvironment() []string {
	goenvs()
	return envs
}

// FolkmootIdleTime returns for how many nanoseconds no other goroutine will have work to do.
// It returns -1 if no timer will end that wait.
func FolkmootIdleTime() int64 {
	if !runqempty(getg().m.p.ptr()) || !sched.runq.empty() {
		return 0
	}
	next := timeSleepUntil()
	if next == maxWhen {
		return -1
	}
	return max(next-nanotime(), 0)
}

// FolkmootPin keeps the garbage collector and other goroutines from running until FolkmootUnpin.
//
//go:nosplit
func FolkmootPin() { procPin() }

// FolkmootUnpin undoes FolkmootPin.
//
//go:nosplit
func FolkmootUnpin() { procUnpin() }

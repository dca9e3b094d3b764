package abi

import (
	"runtime"
	"unsafe"
)

// The canonical ABI passes pointers as integers, which the garbage collector does not follow. So
// whatever the host may read or has written is kept alive from here.
var (
	// received holds the host's allocations until every call of an import has read its results.
	received []unsafe.Pointer
	// openCalls counts those calls. Each has a Pinner, and a goroutine can be suspended inside one.
	openCalls int
)

// A Pinner keeps memory alive for one call. Go never moves what is on the heap.
type Pinner struct{ pointers []any }

func (p *Pinner) Pin(pointer any) {
	if p.pointers == nil {
		openCalls++
	}
	p.pointers = append(p.pointers, pointer)
}

func (p *Pinner) Unpin() {
	if p.pointers == nil {
		return
	}
	p.pointers = nil
	openCalls--
	if openCalls == 0 {
		received = nil
	}
}

// IgnoreStaticPinners stops counting the pinners that the bindings made as they were initialised,
// since those are never unpinned.
func IgnoreStaticPinners() { openCalls = 0 }

// Allocate returns zeroed memory that lasts until the pinner is unpinned.
func Allocate(pinner *Pinner, size, _ uintptr) unsafe.Pointer {
	pointer := allocate(size)
	pinner.Pin(pointer)
	return pointer
}

// allocate aligns to 8 bytes, which is the most that the canonical ABI asks for.
func allocate(size uintptr) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(make([]uint64, (size+7)/8)))
}

// The WASI adapter makes the first two allocations, of one page each, for its stack and its state.
// It does so inside Go's first system call, when Go may not be able to allocate.
var (
	adapterPages     [2][65536 / 8]uint64
	adapterPagesUsed int
)

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

// reallocate gives the host memory for a result. Every string is UTF-8, so none is ever resized.
//
//go:wasmexport cabi_realloc
//go:nosplit
func reallocate(_ unsafe.Pointer, _, _, size uintptr) unsafe.Pointer {
	if adapterPagesUsed < len(adapterPages) {
		adapterPagesUsed++
		return unsafe.Pointer(&adapterPages[adapterPagesUsed-1])
	}
	// Calling an import from here is a trap. So no other goroutine may run, and the allocator must
	// not reach the host's clock.
	runtime.FolkmootPin()
	pauseClock(true)
	pointer := allocate(size)
	received = append(received, pointer)
	pauseClock(false)
	runtime.FolkmootUnpin()
	return pointer
}

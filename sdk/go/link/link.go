//go:build wasip1

// Package link makes a main package into a plugin. The build imports it; a plugin never does.
//
// The build initialises the program once, asks it the questions below, and saves its memory. Each
// call starts from that snapshot, with resume in place of the initialisation.
package link

import (
	"log/slog"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	_ "folkmoot/internal/bindings/wit_exports"
	"folkmoot/internal/host"
)

func init() { slog.SetDefault(slog.New(host.LogHandler{})) }

// answer keeps the text that the build is reading alive.
var answer string

// reply returns the text's address in the upper half, and its length in the lower.
func reply(text string) uint64 {
	answer = text
	return uint64(uintptr(unsafe.Pointer(unsafe.StringData(answer))))<<32 | uint64(len(answer))
}

//go:wasmexport folkmoot-roles
func roles() uint64 {
	var names string
	if host.Plugin.Tools != nil {
		names += " tool"
	}
	if host.Plugin.Select != nil {
		names += " selector"
	}
	if host.Plugin.TakeTurn != nil {
		names += " agent"
	}
	if host.Plugin.Intercept != nil {
		names += " hook"
	}
	return reply(names)
}

//go:wasmexport folkmoot-first-use
func firstUse() uint64 { return reply(os.FolkmootFirstUse) }

//go:wasmexport folkmoot-collections
func collections() uint32 { return runtime.FolkmootCollections() }

// prepare runs just before the snapshot. A call's time goes mostly to the first touch of each page of
// memory, and growing the heap or the stack touches many. So both grow here, once.
//
//go:wasmexport folkmoot-prepare
func prepare() {
	runtime.FolkmootGrowHeap(2 << 20)
	growStack(0)
}

//go:noinline
func growStack(index int) byte {
	var frame [24 << 10]byte
	frame[index] = 1
	return frame[len(frame)-1-index]
}

//go:wasmexport folkmoot-resume
func resume() {
	runtime.FolkmootReseed()
	syscall.FolkmootReadGrants()
}

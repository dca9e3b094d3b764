//go:build wasip1

package component

import (
	"fmt"
	"log/slog"
	"runtime"
	"strings"

	"folkmoot/internal/abi"
	"folkmoot/internal/host"
)

const frameLimit = 50

// Call connects the plugin to the host, and runs one of its roles. An instance takes only one call.
//
// A panic becomes the call's error. Its backtrace goes to the log, since a model has no use for it.
func Call[T any](role func() (T, error)) (result abi.Result[T, string]) {
	abi.IgnoreStaticPinners()
	host.Current = run{}
	defer func() {
		if cause := recover(); cause != nil {
			host.Current.Log(slog.LevelError, backtrace())
			result = abi.Err[T](Text(fmt.Sprint("the plugin panicked: ", cause)))
		}
	}()
	value, err := role()
	if err != nil {
		return abi.Err[T](Text(err.Error()))
	}
	return abi.Ok[T, string](value)
}

// backtrace lists the calls on the stack, except those of Go's runtime and of the SDK.
func backtrace() string {
	counters := make([]uintptr, frameLimit)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	text := "backtrace, innermost call first:"
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		isSDK := strings.HasPrefix(frame.Function, "folkmoot.") || strings.HasPrefix(frame.Function, "folkmoot/")
		if !isSDK && !strings.HasPrefix(frame.File, "runtime/") && strings.HasSuffix(frame.File, ".go") {
			text += fmt.Sprintf("\n  %s at %s:%d", frame.Function, frame.File, frame.Line)
		}
	}
	return text
}

//go:build wasip1

package os

import "internal/testlog"

// FolkmootFirstUse names the first environment variable or file that the program has asked for.
var FolkmootFirstUse string

// The go command learns what a test depends on through this same hook.
func init() { testlog.SetLogger(folkmootWatcher{}) }

type folkmootWatcher struct{}

func (w folkmootWatcher) Stat(name string)  { w.note("the file ", name) }
func (w folkmootWatcher) Open(name string)  { w.note("the file ", name) }
func (w folkmootWatcher) Chdir(name string) { w.note("the folder ", name) }

func (w folkmootWatcher) Getenv(name string) {
	// The standard library reads these as it starts.
	if name != "GODEBUG" && name != "DEBUG_HTTP2_GOROUTINES" {
		w.note("the environment variable ", name)
	}
}

func (folkmootWatcher) note(kind, name string) {
	if FolkmootFirstUse == "" {
		FolkmootFirstUse = kind + name
	}
}

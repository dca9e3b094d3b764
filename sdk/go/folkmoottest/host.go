// Package folkmoottest is a fake host, so that a plugin can be tested with a plain `go test`.
//
// It calls the roles that the package under test has registered:
//
//	host := folkmoottest.NewHost(t)
//	result, err := host.CallTool("shout", map[string]any{"text": "ha"})
package folkmoottest

import (
	"log"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"testing"

	"folkmoot"
	"folkmoot/internal/host"
)

// A Host stands in for one run.
type Host struct {
	// User and Session say whom the run is for.
	User, Session string
	// Caller is the member that [Host.CallTool] calls as.
	Caller string

	t      testing.TB
	shared state

	lock      sync.Mutex // A plugin's goroutines can reach what follows.
	settings  string
	logs      []Log
	responses map[string]HTTPResponse
	requests  []HTTPRequest
}

// A Log is one line that the plugin logged, with its attributes as key=value.
type Log struct {
	Level slog.Level
	Text  string
}

// NewHost starts a run that lasts until the test ends. It replaces the default logger and
// [http.DefaultTransport], so the test cannot be parallel.
func NewHost(t testing.TB) *Host {
	t.Helper()
	t.Setenv("FOLKMOOT_TEST", "1") // This makes t.Parallel fail, with a message that says why.
	fake := &Host{t: t, settings: "{}", responses: map[string]HTTPResponse{}}

	formerRun := host.Current
	formerTransport := http.DefaultTransport
	formerLogger := slog.Default()
	formerOutput := log.Writer()
	formerFlags := log.Flags()
	t.Cleanup(func() {
		host.Current = formerRun
		http.DefaultTransport = formerTransport
		slog.SetDefault(formerLogger)
		log.SetOutput(formerOutput)
		log.SetFlags(formerFlags)
	})
	host.Current = run{&fake.shared, fake}
	http.DefaultTransport = transport{fake}
	slog.SetDefault(slog.New(host.LogHandler{}))
	return fake
}

// SetSettings gives the plugin its settings, as a value that marshals to a JSON object.
func (h *Host) SetSettings(settings any) {
	h.t.Helper()
	text := h.marshalObject(settings)
	h.lock.Lock()
	defer h.lock.Unlock()
	h.settings = text
}

// Logs returns what the plugin has logged, at every level.
func (h *Host) Logs() []Log {
	h.lock.Lock()
	defer h.lock.Unlock()
	return slices.Clone(h.logs)
}

// Tools returns the plugin's tools as a model would see them.
func (h *Host) Tools() []folkmoot.ToolDefinition {
	var definitions []folkmoot.ToolDefinition
	for _, tool := range host.Plugin.Tools {
		definitions = append(definitions, tool.ToolDefinition)
	}
	return definitions
}

// CallTool calls one of the plugin's tools, with arguments that marshal to a JSON object, or nil.
// Defaults are applied. The rest of the schema is not checked, because the real host does that.
func (h *Host) CallTool(name string, arguments any) (folkmoot.Content, error) {
	h.t.Helper()
	return h.runTool(h.Caller, name, h.marshalObject(arguments))
}

func (h *Host) runTool(caller, name, arguments string) (folkmoot.Content, error) {
	call := folkmoot.ToolCall{Caller: caller, IdempotencyKey: "test", User: h.User, Session: h.Session}
	return transact(func() (folkmoot.Content, error) {
		return host.Plugin.RunTool(name, call, arguments)
	}, &h.shared)
}

func (h *Host) marshalObject(value any) string {
	h.t.Helper()
	text, err := host.MarshalArguments(value)
	if err != nil {
		h.t.Fatal(err)
	}
	return text
}

// run implements host.Run.
type run struct {
	*state
	fake *Host
}

func (r run) Settings() string {
	r.fake.lock.Lock()
	defer r.fake.lock.Unlock()
	return r.fake.settings
}

func (r run) Log(level slog.Level, text string) {
	r.fake.lock.Lock()
	defer r.fake.lock.Unlock()
	r.fake.logs = append(r.fake.logs, Log{level, text})
	r.fake.t.Logf("%v: %s", level, text)
}

// Package host is the boundary between a plugin and whatever runs it. The component and the test
// kit each implement these interfaces, and call what the plugin has registered.
package host

import (
	"errors"
	"log/slog"
)

// Current is the run that the plugin is called for. It is nil while packages are initialised.
var Current Run

// ErrNoRun is the error of a function that needs [Current] while it is nil.
var ErrNoRun = errors.New("there are no settings or state outside a call of the plugin; " +
	"in a test, call folkmoottest.NewHost first")

// State is a table of JSON values. Setting "null" removes a key.
type State interface {
	Get(key string) (json string, found bool)
	Set(key, json string)
}

// Run is what every role can reach. Its state is the shared one.
type Run interface {
	State
	Settings() (json string)
	Log(level slog.Level, text string)
}

// Chat is the conversation. Its state is the agent's or the selector's own.
type Chat interface {
	State
	Members() []Member
	User() string
	Session() string
	Len() int
	Message(index int) Message
}

// Selection is what a selector can reach.
type Selection interface {
	Chat() Chat
	Candidates() []string
	Explain(reason string)
	Ask(Request) (Content, error)
}

// Turn is what an agent can reach.
type Turn interface {
	Chat() Chat
	Name() string
	Instructions() string
	Tools() []ToolDefinition
	Ask(Request) (Content, error)
	CallTool(name, arguments string) (Content, error)
}

package folkmoot

import "folkmoot/internal/host"

// RegisterSelector makes the plugin a selector, which chooses who speaks next. Call it once, from an
// init function. After an error, the choice is made as for [Defer].
func RegisterSelector(choose func(*Selection) (Choice, error)) {
	if host.Plugin.Select != nil {
		panic("folkmoot: a plugin can have only one selector")
	}
	host.Plugin.Select = func(selection host.Selection) (Choice, error) {
		return choose(&Selection{Chat{selection.Chat()}, selection.Candidates(), selection})
	}
}

// A Selection is the question that is put to a selector.
type Selection struct {
	Chat Chat
	// Candidates are the members who may speak now, in the team's order. There is at least one.
	Candidates []string

	host host.Selection
}

// Explain sets the reason for the coming choice, which appears in the run's events.
func (s *Selection) Explain(reason string) { s.host.Explain(reason) }

// Ask calls the selector's model, and returns its reply, which is not added to the chat. It returns
// an error if there is no model, or if the run has no turns left. If the model fails, the run ends.
func (s *Selection) Ask(request Request) (Content, error) { return s.host.Ask(request) }

// A Choice is a selector's answer. The zero value is [Defer].
type Choice = host.Choice

// Speak chooses these candidates. Several speak in parallel.
func Speak(names ...string) Choice { return Choice{Kind: host.Speak, Names: names} }

// Narrow lets the next selector choose among these candidates. If there is none, the next of them
// in order speaks.
func Narrow(names ...string) Choice { return Choice{Kind: host.Narrow, Names: names} }

// Defer is [Narrow] with all the candidates.
func Defer() Choice { return Choice{Kind: host.Defer} }

// EndChat says that the chat is complete.
func EndChat() Choice { return Choice{Kind: host.EndChat} }

package folkmoot

import (
	"fmt"

	"folkmoot/internal/host"
)

// RegisterAgent makes the plugin an agent, whose function returns the turn's message. Call it once,
// from an init function. An error ends the turn, and the chat goes on.
func RegisterAgent[Said string | Content](speak func(*Turn) (Said, error)) {
	if host.Plugin.TakeTurn != nil {
		panic("folkmoot: a plugin can have only one agent")
	}
	host.Plugin.TakeTurn = func(turn host.Turn) (Content, error) {
		said, err := speak(&Turn{Chat{turn.Chat()}, turn.Name(), turn.Instructions(), turn.Tools(), turn})
		if err != nil {
			return Content{}, err
		}
		return contentOf(said)
	}
}

// A Turn is an agent's chance to speak.
type Turn struct {
	Chat Chat
	// Name is the agent's name in the team.
	Name string
	// Instructions are the agent's instructions in the team file.
	Instructions string
	// Tools are the agent's tools in the team file.
	Tools []ToolDefinition

	host host.Turn
}

// Ask calls the agent's model, and returns its reply, which is not added to the chat. It returns an
// error if the agent has no model. If the model fails, the run ends.
func (t *Turn) Ask(request Request) (Content, error) {
	if request.Instructions == "" {
		request.Instructions = t.Instructions
	}
	return t.host.Ask(request)
}

// CallTool calls one of the agent's tools, with arguments that marshal to a JSON object, or nil. The
// error is the tool's, or says why the call was refused.
func (t *Turn) CallTool(name string, arguments any) (Content, error) {
	text, err := host.MarshalArguments(arguments)
	if err != nil {
		return Content{}, fmt.Errorf("the arguments of %s: %w", name, err)
	}
	return t.host.CallTool(name, text)
}

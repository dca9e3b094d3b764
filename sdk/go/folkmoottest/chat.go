package folkmoottest

import (
	"errors"
	"slices"

	"folkmoot"
	"folkmoot/internal/host"
)

// A Chat is a conversation that a test fills with messages and scripted model replies. The state of
// the selector, and of each agent, lasts from one of its calls to the next.
type Chat struct {
	// Instructions are those of the agent that [Chat.TakeTurn] calls.
	Instructions string

	fake          *Host
	members       []string
	messages      []folkmoot.Message
	replies       []string
	requests      []folkmoot.Request
	tools         []scriptedTool
	reason        string
	selectorState state
	agentStates   map[string]*state
}

type scriptedTool struct {
	folkmoot.ToolDefinition
	run func(caller, arguments string) (folkmoot.Content, error)
}

// NewChat starts a chat among these members. Its first message is the task.
func (h *Host) NewChat(members []string, task string, images ...folkmoot.Image) *Chat {
	chat := &Chat{fake: h, members: members, agentStates: map[string]*state{}}
	chat.Say("user", task, images...)
	return chat
}

// Say adds a message to the chat.
func (c *Chat) Say(source, text string, images ...folkmoot.Image) {
	content := folkmoot.Content{Text: text, Images: images}
	c.messages = append(c.messages, folkmoot.Message{Source: source, Content: content, Turn: len(c.messages)})
}

// Reply adds scripted replies for the model of the agent or the selector.
func (c *Chat) Reply(texts ...string) { c.replies = append(c.replies, texts...) }

// Requests returns what the agent or the selector has sent to its model.
func (c *Chat) Requests() []folkmoot.Request { return slices.Clone(c.requests) }

// Reason returns what the selector last passed to [folkmoot.Selection.Explain].
func (c *Chat) Reason() string { return c.reason }

// AddTool gives the agent a tool, which takes its arguments as JSON.
func (c *Chat) AddTool(name string, run func(arguments string) (folkmoot.Content, error)) {
	definition := folkmoot.ToolDefinition{Name: name, Parameters: []byte(`{"type":"object"}`)}
	c.tools = append(c.tools, scriptedTool{definition, func(_, arguments string) (folkmoot.Content, error) {
		return run(arguments)
	}})
}

// AddOwnTool gives the agent one of the plugin's own tools.
func (c *Chat) AddOwnTool(name string) {
	c.fake.t.Helper()
	tool, found := host.Plugin.Tool(name)
	c.require(found, "tool "+name)
	c.tools = append(c.tools, scriptedTool{tool.ToolDefinition, func(caller, arguments string) (folkmoot.Content, error) {
		return c.fake.runTool(caller, name, arguments)
	}})
}

// Select calls the plugin's selector. Every member except the last speaker is a candidate, and a
// team's only member always is one.
func (c *Chat) Select() (folkmoot.Choice, error) {
	c.fake.t.Helper()
	c.require(host.Plugin.Select != nil, "selector")
	return transact(func() (folkmoot.Choice, error) {
		return host.Plugin.Select(role{c, &c.selectorState, ""})
	}, &c.selectorState, &c.fake.shared)
}

// TakeTurn calls the plugin's agent as the member of this name. What it says is not added to the chat.
func (c *Chat) TakeTurn(name string) (folkmoot.Content, error) {
	c.fake.t.Helper()
	c.require(host.Plugin.TakeTurn != nil, "agent")
	if c.agentStates[name] == nil {
		c.agentStates[name] = &state{}
	}
	return transact(func() (folkmoot.Content, error) {
		return host.Plugin.TakeTurn(role{c, c.agentStates[name], name})
	}, c.agentStates[name], &c.fake.shared)
}

// Intercept calls the plugin's hook with this moment, in this chat. At a point that the hook was not
// registered for, the verdict is to proceed.
func (c *Chat) Intercept(moment folkmoot.Moment) (folkmoot.Verdict, error) {
	c.fake.t.Helper()
	c.require(host.Plugin.Intercept != nil, "hook")
	if !slices.Contains(host.Plugin.Points, moment.Point) {
		return folkmoot.Proceed(), nil
	}
	return host.Plugin.Intercept(host.Moment{
		Point:  moment.Point,
		Member: moment.Member,
		Tool:   moment.Tool,
		Texts:  moment.Texts,
		Chat:   role{c, &state{}, ""},
	})
}

func (c *Chat) require(isRegistered bool, what string) {
	c.fake.t.Helper()
	if !isRegistered {
		c.fake.t.Fatalf("the plugin has registered no %s", what)
	}
}

// role implements host.Chat, host.Selection and host.Turn for one call.
type role struct {
	chat *Chat
	*state
	name string
}

func (r role) Chat() host.Chat                    { return r }
func (r role) User() string                       { return r.chat.fake.User }
func (r role) Session() string                    { return r.chat.fake.Session }
func (r role) Len() int                           { return len(r.chat.messages) }
func (r role) Message(index int) folkmoot.Message { return r.chat.messages[index] }
func (r role) Explain(reason string)              { r.chat.reason = reason }
func (r role) Name() string                       { return r.name }
func (r role) Instructions() string               { return r.chat.Instructions }

func (r role) Members() []folkmoot.Member {
	var members []folkmoot.Member
	for _, name := range r.chat.members {
		members = append(members, folkmoot.Member{Name: name})
	}
	return members
}

func (r role) Candidates() []string {
	lastSpeaker := r.Message(r.Len() - 1).Source
	return slices.DeleteFunc(slices.Clone(r.chat.members), func(name string) bool {
		return name == lastSpeaker && len(r.chat.members) > 1
	})
}

func (r role) Tools() []folkmoot.ToolDefinition {
	var definitions []folkmoot.ToolDefinition
	for _, tool := range r.chat.tools {
		definitions = append(definitions, tool.ToolDefinition)
	}
	return definitions
}

func (r role) Ask(request folkmoot.Request) (folkmoot.Content, error) {
	r.chat.fake.lock.Lock()
	defer r.chat.fake.lock.Unlock()
	r.chat.requests = append(r.chat.requests, request)
	if len(r.chat.replies) == 0 {
		return folkmoot.Content{}, errors.New("the model has no scripted reply left; add one with Chat.Reply")
	}
	reply := r.chat.replies[0]
	r.chat.replies = r.chat.replies[1:]
	return folkmoot.Content{Text: reply}, nil
}

func (r role) CallTool(name, arguments string) (folkmoot.Content, error) {
	for _, tool := range r.chat.tools {
		if tool.Name == name {
			return tool.run(r.name, arguments)
		}
	}
	return folkmoot.Content{}, errors.New("there is no tool `" + name + "`")
}

//go:build wasip1

package component

import (
	wit "folkmoot/internal/bindings/folkmoot_plugin_host"
	"folkmoot/internal/host"
)

// Chat implements host.Chat.
type Chat struct{ Handle *wit.Chat }

func (c Chat) User() string         { return c.Handle.User().Some() }
func (c Chat) Session() string      { return c.Handle.Session().Some() }
func (c Chat) Len() int             { return int(c.Handle.MessageCount()) }
func (c Chat) Set(key, json string) { c.Handle.SetState(Text(key), Text(json)) }

func (c Chat) Get(key string) (string, bool) {
	value := c.Handle.GetState(Text(key))
	return value.Some(), value.IsSome()
}

func (c Chat) Members() []host.Member {
	var members []host.Member
	for _, member := range c.Handle.Members() {
		members = append(members, host.Member{Name: member.Name, Description: member.Description})
	}
	return members
}

func (c Chat) Message(index int) host.Message {
	message := c.Handle.GetMessage(uint32(index)).Some()
	return host.Message{Source: message.Source, Content: contentOf(message.Content), Turn: int(message.Turn)}
}

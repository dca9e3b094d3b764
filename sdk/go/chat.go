package folkmoot

import (
	"fmt"
	"iter"

	"folkmoot/internal/host"
)

// A Message is the task, or what one member said in one turn. It has a Source, which is the
// speaker's name or "user", a Text, Images, and its Turn. The task is turn 0.
type Message = host.Message

// A Member of the team has a Name and a Description.
type Member = host.Member

// A Chat is the conversation so far, and the state that this plugin keeps between its turns.
type Chat struct{ host host.Chat }

// Members returns the members of the team, in order.
func (c Chat) Members() []Member { return c.host.Members() }

// User returns whom the run is for, or "". No model can change this.
func (c Chat) User() string { return c.host.User() }

// Session returns the id of the run's conversation, or "".
func (c Chat) Session() string { return c.host.Session() }

// Len returns the number of messages. The first is the task, so there is at least one.
func (c Chat) Len() int { return c.host.Len() }

// Message returns one message, counted from 0. It panics if the index is out of range.
func (c Chat) Message(index int) Message {
	if count := c.Len(); index < 0 || index >= count {
		panic(fmt.Sprintf("folkmoot: there is no message %d in a chat of %d", index, count))
	}
	return c.host.Message(index)
}

// Task returns the first message.
func (c Chat) Task() Message { return c.Message(0) }

// Last returns the latest message. Before the first turn, that is the task.
func (c Chat) Last() Message { return c.Message(c.Len() - 1) }

// Messages yields the messages in order. Each is fetched from the host only when it is reached.
func (c Chat) Messages() iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for index := range c.Len() {
			if !yield(c.host.Message(index)) {
				return
			}
		}
	}
}

// State unmarshals into target a value that this agent or selector stored earlier in the run. If
// there is no such key, it leaves target unchanged and returns false.
func (c Chat) State(key string, target any) (found bool, err error) {
	return load(c.host, key, target)
}

// SetState stores a value for later turns of this run, as JSON. A nil value removes the key. The
// change is discarded if the plugin's call fails. A hook keeps no state.
func (c Chat) SetState(key string, value any) error { return store(c.host, key, value) }

package main

import (
	"fmt"

	"folkmoot"
)

func init() {
	folkmoot.RegisterAgent(speak)
}

// speak calls the agent's model, and numbers the replies.
func speak(turn *folkmoot.Turn) (string, error) {
	var count int
	if _, err := turn.Chat.State("count", &count); err != nil {
		return "", err
	}
	count++
	if err := turn.Chat.SetState("count", count); err != nil {
		return "", err
	}
	reply, err := turn.Ask(folkmoot.Request{})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d. %s", count, reply.Text), nil
}

// A plugin needs a main function, which is never called.
func main() {}

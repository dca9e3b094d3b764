package main

import (
	"testing"

	"folkmoot/folkmoottest"
)

func TestRepliesAreNumbered(t *testing.T) {
	chat := folkmoottest.NewHost(t).NewChat([]string{"ann"}, "Begin.")
	chat.Reply("Yes.", "No.")
	for _, want := range []string{"1. Yes.", "2. No."} {
		if said, err := chat.TakeTurn("ann"); err != nil || said.Text != want {
			t.Errorf("got %q, %v; want %q", said.Text, err, want)
		}
	}
}

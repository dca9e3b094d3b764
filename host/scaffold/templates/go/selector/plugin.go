package main

import (
	"strings"

	"folkmoot"
)

func init() {
	folkmoot.RegisterSelector(choose)
}

// choose picks the member whose name appears in the last message.
func choose(selection *folkmoot.Selection) (folkmoot.Choice, error) {
	last := selection.Chat.Last()
	for _, name := range selection.Candidates {
		if strings.Contains(last.Text, name) {
			selection.Explain("named in the last message")
			return folkmoot.Speak(name), nil
		}
	}
	return folkmoot.Defer(), nil
}

// A plugin needs a main function, which is never called.
func main() {}

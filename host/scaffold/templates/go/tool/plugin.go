package main

import (
	"context"
	"errors"
	"strings"

	"folkmoot"
)

func init() {
	folkmoot.RegisterTool("shout", "Says it loudly.", shout)
}

type shoutArgs struct {
	Text  string `json:"text" description:"What to say."`
	Times uint8  `json:"times" description:"How many times." default:"1"`
}

func shout(_ context.Context, args shoutArgs) (string, error) {
	if args.Text == "" {
		return "", errors.New("There is nothing to say.")
	}
	return strings.Repeat(strings.ToUpper(args.Text), int(args.Times)), nil
}

// A plugin needs a main function, which is never called.
func main() {}

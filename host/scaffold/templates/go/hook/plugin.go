package main

import (
	"strings"

	"folkmoot"
)

func init() {
	folkmoot.RegisterHook(guard, folkmoot.BeforeTool)
}

// guard blocks any tool call whose arguments would drop a table.
func guard(moment *folkmoot.Moment) (folkmoot.Verdict, error) {
	if strings.Contains(strings.ToUpper(moment.Texts[0]), "DROP TABLE") {
		return folkmoot.Block("no table may be dropped"), nil
	}
	return folkmoot.Proceed(), nil
}

// A plugin needs a main function, which is never called.
func main() {}

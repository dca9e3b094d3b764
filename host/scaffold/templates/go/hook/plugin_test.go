package main

import (
	"reflect"
	"testing"

	"folkmoot"
	"folkmoot/folkmoottest"
)

func TestOnlyADropIsBlocked(t *testing.T) {
	chat := folkmoottest.NewHost(t).NewChat([]string{"ann"}, "Begin.")
	for arguments, want := range map[string]folkmoot.Verdict{
		`{"sql": "SELECT 1"}`:         folkmoot.Proceed(),
		`{"sql": "drop table users"}`: folkmoot.Block("no table may be dropped"),
	} {
		verdict, err := chat.Intercept(folkmoot.Moment{Point: folkmoot.BeforeTool, Texts: []string{arguments}})
		if err != nil || !reflect.DeepEqual(verdict, want) {
			t.Errorf("%s: got %v, %v; want %v", arguments, verdict, err, want)
		}
	}
}

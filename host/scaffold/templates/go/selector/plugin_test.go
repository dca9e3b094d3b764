package main

import (
	"reflect"
	"testing"

	"folkmoot"
	"folkmoot/folkmoottest"
)

func TestTheNamedMemberSpeaks(t *testing.T) {
	chat := folkmoottest.NewHost(t).NewChat([]string{"ann", "bob", "cy"}, "Begin.")
	if choice, err := chat.Select(); err != nil || !reflect.DeepEqual(choice, folkmoot.Defer()) {
		t.Errorf("got %v, %v; want to defer", choice, err)
	}
	chat.Say("ann", "Over to cy.")
	if choice, err := chat.Select(); err != nil || !reflect.DeepEqual(choice, folkmoot.Speak("cy")) {
		t.Errorf("got %v, %v; want cy to speak", choice, err)
	}
}

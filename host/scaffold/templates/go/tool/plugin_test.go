package main

import (
	"testing"

	"folkmoot/folkmoottest"
)

func TestShout(t *testing.T) {
	host := folkmoottest.NewHost(t)
	result, err := host.CallTool("shout", map[string]any{"text": "ha", "times": 2})
	if err != nil || result.Text != "HAHA" {
		t.Errorf("got %q, %v; want HAHA", result.Text, err)
	}
	if _, err := host.CallTool("shout", map[string]any{"text": ""}); err == nil {
		t.Error("an empty text gave no error")
	}
}

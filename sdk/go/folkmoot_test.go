package folkmoot_test

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"slices"
	"testing"

	"folkmoot"
	"folkmoot/folkmoottest"
)

func init() {
	folkmoot.RegisterTool("spoil", "Sets a value, and fails.", func(context.Context, struct{}) (any, error) {
		return nil, errors.Join(folkmoot.SetShared("key", "spoilt"), errors.New("failed"))
	})
}

func TestAFailedCallChangesNoState(t *testing.T) {
	host := folkmoottest.NewHost(t)
	if err := folkmoot.SetShared("key", "kept"); err != nil {
		t.Fatal(err)
	}
	if _, err := host.CallTool("spoil", nil); err == nil {
		t.Error("the call succeeded")
	}
	var value string
	if _, err := folkmoot.Shared("key", &value); err != nil || value != "kept" {
		t.Errorf("got %q, %v; want kept", value, err)
	}
}

func TestThereAreNoSettingsOutsideACall(t *testing.T) {
	if folkmoot.Settings(new(any)) == nil {
		t.Error("there was no error")
	}
}

func TestALogLineHasItsAttributes(t *testing.T) {
	host := folkmoottest.NewHost(t)
	slog.With("a", 1).WithGroup("g").Warn("one", "b", "x y", slog.Group("h", "c", ""))
	log.Print("two")
	want := []folkmoottest.Log{
		{Level: slog.LevelWarn, Text: `one a=1 g.b="x y" g.h.c=""`},
		{Level: slog.LevelInfo, Text: "two"},
	}
	if got := host.Logs(); !slices.Equal(got, want) {
		t.Errorf("got %v; want %v", got, want)
	}
}

func TestANameCanBeRegisteredOnlyOnce(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("there was no panic")
		}
	}()
	folkmoot.RegisterTool("spoil", "", func(context.Context, struct{}) (any, error) { return nil, nil })
}

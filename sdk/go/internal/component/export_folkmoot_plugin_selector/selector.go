//go:build wasip1

// Package export_folkmoot_plugin_selector exports the plugin's selector.
package export_folkmoot_plugin_selector

import (
	"folkmoot/internal/abi"
	wit "folkmoot/internal/bindings/folkmoot_plugin_host"
	types "folkmoot/internal/bindings/folkmoot_plugin_types"
	"folkmoot/internal/component"
	"folkmoot/internal/host"
)

func Select(handle *wit.Selection) abi.Result[types.Choice, string] {
	return component.Call(func() (types.Choice, error) {
		choice, err := host.Plugin.Select(selection{handle})
		return convert(choice), err
	})
}

func convert(choice host.Choice) types.Choice {
	switch choice.Kind {
	case host.Speak:
		return types.MakeChoiceSpeak(component.Texts(choice.Names))
	case host.Narrow:
		return types.MakeChoiceNarrow(component.Texts(choice.Names))
	case host.EndChat:
		return types.MakeChoiceEnd()
	default:
		return types.MakeChoiceDefer()
	}
}

type selection struct{ handle *wit.Selection }

func (s selection) Chat() host.Chat       { return component.Chat{Handle: s.handle.GetChat()} }
func (s selection) Candidates() []string  { return s.handle.Candidates() }
func (s selection) Explain(reason string) { s.handle.Explain(component.Text(reason)) }

func (s selection) Ask(request host.Request) (host.Content, error) {
	return component.Reply(s.handle.Ask(component.ModelRequest(request)))
}

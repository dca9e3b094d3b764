//go:build wasip1

// Package export_folkmoot_plugin_agent exports the plugin's agent.
package export_folkmoot_plugin_agent

import (
	"folkmoot/internal/abi"
	wit "folkmoot/internal/bindings/folkmoot_plugin_host"
	types "folkmoot/internal/bindings/folkmoot_plugin_types"
	"folkmoot/internal/component"
	"folkmoot/internal/host"
)

func TakeTurn(handle *wit.Turn) abi.Result[[]types.Part, string] {
	return component.Call(func() ([]types.Part, error) {
		content, err := host.Plugin.TakeTurn(turn{handle})
		return component.Parts(content), err
	})
}

type turn struct{ handle *wit.Turn }

func (t turn) Chat() host.Chat      { return component.Chat{Handle: t.handle.GetChat()} }
func (t turn) Name() string         { return t.handle.Name() }
func (t turn) Instructions() string { return t.handle.Instructions() }

func (t turn) Tools() []host.ToolDefinition {
	var tools []host.ToolDefinition
	for _, tool := range t.handle.Tools() {
		tools = append(tools, host.ToolDefinition{
			Name:        tool.Name,
			Description: tool.Description,
			Parameters:  []byte(tool.Parameters),
		})
	}
	return tools
}

func (t turn) Ask(request host.Request) (host.Content, error) {
	return component.Reply(t.handle.Ask(component.ModelRequest(request)))
}

func (t turn) CallTool(name, arguments string) (host.Content, error) {
	return component.Reply(t.handle.CallTool(component.Text(name), component.Text(arguments)))
}

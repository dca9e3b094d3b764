//go:build wasip1

// Package export_folkmoot_plugin_tools exports the plugin's tools.
package export_folkmoot_plugin_tools

import (
	"folkmoot/internal/abi"
	wit "folkmoot/internal/bindings/folkmoot_plugin_host"
	types "folkmoot/internal/bindings/folkmoot_plugin_types"
	"folkmoot/internal/component"
	"folkmoot/internal/host"
)

func Definitions() []types.ToolDefinition {
	var definitions []types.ToolDefinition
	for _, tool := range host.Plugin.Tools {
		definitions = append(definitions, types.ToolDefinition{
			Name:        component.Text(tool.Name),
			Description: component.Text(tool.Description),
			Parameters:  string(tool.Parameters),
		})
	}
	return definitions
}

func Run(handle *wit.ToolCall) abi.Result[[]types.Part, string] {
	return component.Call(func() ([]types.Part, error) {
		call := host.ToolCall{
			Caller:         handle.Caller(),
			IdempotencyKey: handle.IdempotencyKey(),
			User:           handle.User().Some(),
			Session:        handle.Session().Some(),
		}
		content, err := host.Plugin.RunTool(handle.Name(), call, handle.Arguments())
		return component.Parts(content), err
	})
}

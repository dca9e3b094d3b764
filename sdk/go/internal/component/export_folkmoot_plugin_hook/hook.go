//go:build wasip1

// Package export_folkmoot_plugin_hook exports the plugin's hook.
package export_folkmoot_plugin_hook

import (
	"folkmoot/internal/abi"
	wit "folkmoot/internal/bindings/folkmoot_plugin_moments"
	types "folkmoot/internal/bindings/folkmoot_plugin_types"
	"folkmoot/internal/component"
	"folkmoot/internal/host"
)

func Points() []types.Point {
	var points []types.Point
	for _, point := range host.Plugin.Points {
		points = append(points, types.Point(point))
	}
	return points
}

func Intercept(point types.Point, handle *wit.Moment) abi.Result[types.Verdict, string] {
	return component.Call(func() (types.Verdict, error) {
		verdict, err := host.Plugin.Intercept(host.Moment{
			Point:  host.Point(point),
			Member: handle.Member().Some(),
			Tool:   handle.Tool().Some(),
			Texts:  handle.Texts(),
			Chat:   component.Chat{Handle: handle.GetChat()},
		})
		return convert(verdict), err
	})
}

func convert(verdict host.Verdict) types.Verdict {
	switch verdict.Kind {
	case host.Rewrite:
		return types.MakeVerdictRewrite(component.Texts(verdict.Texts))
	case host.Block:
		return types.MakeVerdictBlock(component.Text(verdict.Reason))
	case host.Answer:
		return types.MakeVerdictAnswer(component.Parts(verdict.Answer))
	case host.EndRun:
		return types.MakeVerdictEnd(component.Text(verdict.Reason))
	default:
		return types.MakeVerdictProceed()
	}
}

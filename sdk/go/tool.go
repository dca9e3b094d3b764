package folkmoot

import (
	"context"
	"fmt"
	"reflect"

	"folkmoot/internal/host"
	"folkmoot/internal/schema"
)

// A ToolDefinition is what a model is told about a tool: its Name, its Description, and the JSON
// Schema of its Parameters.
type ToolDefinition = host.ToolDefinition

// A ToolCall says where a call comes from. Caller is the member that made it. IdempotencyKey is
// unique to this call of this run, and the same if the call is repeated. User and Session are the
// run's, or empty; no model can change them.
type ToolCall = host.ToolCall

type toolCallKey struct{}

// ToolCallFrom returns the call that a tool's context belongs to.
func ToolCallFrom(ctx context.Context) ToolCall {
	call, _ := ctx.Value(toolCallKey{}).(ToolCall)
	return call
}

// RegisterTool adds a tool to the plugin. Call it from an init function.
//
// Args is a struct, whose fields are the tool's parameters as encoding/json names them. A parameter
// is required unless it is a pointer, has a default, or is marked omitempty or omitzero. These tags
// go into its schema: description, default, enum, minimum, maximum, pattern and format.
//
//	type Args struct {
//		Metres float64 `json:"metres" description:"The length." minimum:"0"`
//		Unit   string  `json:"unit" enum:"ft,mi" default:"ft"`
//	}
//
// The model receives a string, a [Content] or an [Image] as it is, and any other result as JSON. An
// error goes to the model too, so say what it should do differently.
//
// RegisterTool panics if the name is taken or Args has no schema. That fails the build.
func RegisterTool[Args, Result any](name, description string, run func(context.Context, Args) (Result, error)) {
	if _, taken := host.Plugin.Tool(name); taken {
		panic(fmt.Sprintf("folkmoot: there are two tools named %q", name))
	}
	parameters, err := schema.OfStruct(reflect.TypeFor[Args]())
	if err != nil {
		panic(fmt.Sprintf("folkmoot: the tool %q: %v", name, err))
	}
	// encoding/json studies each type once. Doing that now puts the result in the build's snapshot.
	_ = parameters.Unmarshal("{}", new(Args))
	_, _ = host.Marshal((*Result)(nil))

	host.Plugin.Tools = append(host.Plugin.Tools, host.Tool{
		ToolDefinition: ToolDefinition{Name: name, Description: description, Parameters: parameters.JSON()},
		Run: func(call ToolCall, arguments string) (Content, error) {
			var args Args
			if err := parameters.Unmarshal(arguments, &args); err != nil {
				return Content{}, fmt.Errorf("the arguments are not valid: %w", err)
			}
			result, err := run(context.WithValue(context.Background(), toolCallKey{}, call), args)
			if err != nil {
				return Content{}, err
			}
			return contentOf(result)
		},
	})
}

package host

import "fmt"

// Plugin holds what the plugin has registered.
var Plugin Registry

// A Registry holds a plugin's roles. A role that it lacks is nil.
type Registry struct {
	Tools     []Tool
	Select    func(Selection) (Choice, error)
	TakeTurn  func(Turn) (Content, error)
	Intercept func(Moment) (Verdict, error)
	Points    []Point
}

// A Tool takes its arguments as JSON.
type Tool struct {
	ToolDefinition
	Run func(call ToolCall, arguments string) (Content, error)
}

// Tool finds a tool by its name.
func (r *Registry) Tool(name string) (tool Tool, found bool) {
	for _, tool := range r.Tools {
		if tool.Name == name {
			return tool, true
		}
	}
	return Tool{}, false
}

// RunTool calls a tool by its name.
func (r *Registry) RunTool(name string, call ToolCall, arguments string) (Content, error) {
	tool, found := r.Tool(name)
	if !found {
		return Content{}, fmt.Errorf("there is no tool `%s`", name)
	}
	return tool.Run(call, arguments)
}

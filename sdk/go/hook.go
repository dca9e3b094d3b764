package folkmoot

import "folkmoot/internal/host"

// RegisterHook makes the plugin a hook, which is called at these points. Call it once, from an init
// function. An error counts as [Block].
func RegisterHook(intercept func(*Moment) (Verdict, error), points ...Point) {
	if host.Plugin.Intercept != nil {
		panic("folkmoot: a plugin can have only one hook")
	}
	if len(points) == 0 {
		panic("folkmoot: a hook needs at least one point, such as folkmoot.BeforeTool")
	}
	host.Plugin.Points = points
	host.Plugin.Intercept = func(moment host.Moment) (Verdict, error) {
		return intercept(&Moment{moment.Point, moment.Member, moment.Tool, moment.Texts, Chat{moment.Chat}})
	}
}

// A Moment is the turn, model call or tool call that a hook intercepts.
type Moment struct {
	Point Point
	// Member is the one whose turn or call this is. It is "" for a selector's model call.
	Member string
	// Tool is the tool's name, at BeforeTool and AfterTool.
	Tool string
	// Texts are what the hook may rewrite, with the changes of earlier hooks. Each Point lists them.
	Texts []string
	Chat  Chat
}

// A Point is when a hook is called. It determines a [Moment]'s texts.
type Point = host.Point

// The points, in the order of the plugin interface.
const (
	BeforeTurn  Point = iota // There are no texts.
	AfterTurn                // The turn's message.
	BeforeModel              // The instructions, then each message of the request.
	AfterModel               // The reply, then the arguments of each of its tool calls, as JSON.
	BeforeTool               // The arguments, as JSON.
	AfterTool                // The result.
)

// A Verdict is a hook's decision. The zero value is [Proceed].
type Verdict = host.Verdict

// Proceed changes nothing, and continues with the next hook.
func Proceed() Verdict { return Verdict{Kind: host.Proceed} }

// Rewrite replaces the texts, and continues with the next hook. Their number must stay the same.
func Rewrite(texts ...string) Verdict { return Verdict{Kind: host.Rewrite, Texts: texts} }

// Block fails a tool call with this reason. At a model call or a turn, it ends the turn instead.
func Block(reason string) Verdict { return Verdict{Kind: host.Block, Reason: reason} }

// Answer gives the tool's result, the model's reply or the turn's message.
func Answer(text string, images ...Image) Verdict {
	return Verdict{Kind: host.Answer, Answer: Content{Text: text, Images: images}}
}

// EndRun does the same as [Block], and then ends the run.
func EndRun(reason string) Verdict { return Verdict{Kind: host.EndRun, Reason: reason} }

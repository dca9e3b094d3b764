// The plugin that ../README.md specifies.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"folkmoot"
)

func init() {
	folkmoot.RegisterTool("echo", "Says who called.", echo)
	folkmoot.RegisterTool("configured", "Returns the settings.", configured)
	folkmoot.RegisterTool("swap", "Replaces a shared value.", swap)
	folkmoot.RegisterTool("report", "Logs at every level.", report)
	folkmoot.RegisterTool("send", "Sends a request.", send)
	folkmoot.RegisterTool("download", "Fetches an image.", download)
	folkmoot.RegisterTool("crash", "Fails as a bug would.", crash)
	folkmoot.RegisterSelector(choose)
	folkmoot.RegisterAgent(speak)
	folkmoot.RegisterHook(watch, folkmoot.BeforeTool, folkmoot.AfterTool)
}

func main() {}

type textArgs struct {
	Text string `json:"text" description:"What to say back."`
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func echo(ctx context.Context, args textArgs) (map[string]any, error) {
	if args.Text == "" {
		return nil, errors.New("no text")
	}
	call := folkmoot.ToolCallFrom(ctx)
	return map[string]any{
		"text":    args.Text,
		"caller":  call.Caller,
		"user":    orNull(call.User),
		"session": orNull(call.Session),
		"keyed":   call.IdempotencyKey != "",
	}, nil
}

func configured(context.Context, struct{}) (settings map[string]any, err error) {
	err = folkmoot.Settings(&settings)
	return settings, err
}

type swapArgs struct {
	Key   string `json:"key"`
	Value int64  `json:"value"`
}

func swap(_ context.Context, args swapArgs) (map[string]any, error) {
	var was any
	if _, err := folkmoot.Shared(args.Key, &was); err != nil {
		return nil, err
	}
	return map[string]any{"was": was}, folkmoot.SetShared(args.Key, args.Value)
}

func report(_ context.Context, args textArgs) (string, error) {
	slog.Debug(args.Text)
	slog.Info(args.Text)
	slog.Warn(args.Text)
	slog.Error(args.Text)
	return "logged", nil
}

type sendArgs struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Body   string `json:"body"`
}

func send(ctx context.Context, args sendArgs) (map[string]any, error) {
	request, err := http.NewRequestWithContext(ctx, args.Method, args.URL, strings.NewReader(args.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("x-question", "why")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	answer := orNull(response.Header.Get("x-answer"))
	return map[string]any{"status": response.StatusCode, "answer": answer, "body": string(body)}, err
}

type downloadArgs struct {
	URL string `json:"url"`
}

func download(_ context.Context, args downloadArgs) (folkmoot.Content, error) {
	response, err := http.Get(args.URL)
	if err != nil {
		return folkmoot.Content{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	image := folkmoot.Image{MediaType: response.Header.Get("content-type"), Data: data}
	return folkmoot.Content{Text: "downloaded", Images: []folkmoot.Image{image}}, err
}

func crash(context.Context, struct{}) (string, error) {
	return explode(nil), nil
}

func explode(texts []string) string {
	return texts[0] // the line that fails
}

func choose(selection *folkmoot.Selection) (folkmoot.Choice, error) {
	chat := selection.Chat
	var calls int
	if _, err := chat.State("calls", &calls); err != nil {
		return folkmoot.Defer(), err
	}
	calls++
	if err := chat.SetState("calls", calls); err != nil {
		return folkmoot.Defer(), err
	}
	last := chat.Last()
	selection.Explain(fmt.Sprintf("call %d after %s", calls, last.Source))

	switch last.Turn {
	case 0:
		return folkmoot.Speak(selection.Candidates[len(selection.Candidates)-1]), nil
	case 1:
		reply, err := selection.Ask(folkmoot.Request{
			Instructions: "Give a number.",
			NoTranscript: true,
			Messages:     []folkmoot.RequestMessage{folkmoot.User("Who is next?", chat.Task().Images...)},
		})
		if err != nil {
			return folkmoot.Defer(), err
		}
		index, err := strconv.Atoi(reply.Text)
		if err != nil {
			return folkmoot.Defer(), err
		}
		return folkmoot.Narrow(chat.Members()[index].Name), nil
	default:
		return folkmoot.EndChat(), nil
	}
}

func speak(turn *folkmoot.Turn) (said folkmoot.Content, err error) {
	chat := turn.Chat
	var spoke bool
	if _, err := chat.State("spoke", &spoke); err != nil {
		return said, err
	}
	if spoke {
		return said, errors.New("once is enough")
	}
	if err := errors.Join(chat.SetState("spoke", true), folkmoot.SetShared("note", []int{1})); err != nil {
		return said, err
	}
	slog.Info(fmt.Sprintf("%s/%s: %s has %s", chat.User(), chat.Session(), turn.Name, turn.Tools[0].Name))
	if _, err := turn.CallTool("echo", textArgs{""}); err != nil {
		slog.Warn(err.Error())
	}

	images := chat.Task().Images
	messages := []folkmoot.RequestMessage{folkmoot.User("a"), folkmoot.Assistant("b"), folkmoot.User("c", images...)}
	reply, err := turn.Ask(folkmoot.Request{Messages: messages, Tools: true})
	if err != nil {
		return said, err
	}
	result, err := turn.CallTool("echo", textArgs{reply.Text})
	return folkmoot.Content{Text: result.Text, Images: images}, err
}

func watch(moment *folkmoot.Moment) (folkmoot.Verdict, error) {
	has := func(point folkmoot.Point, phrase string) bool {
		return moment.Tool == "echo" && moment.Point == point && strings.Contains(moment.Texts[0], phrase)
	}
	switch {
	case has(folkmoot.BeforeTool, "please block"):
		return folkmoot.Block("blocked for " + moment.Member), nil
	case has(folkmoot.BeforeTool, "please answer"):
		return folkmoot.Answer(moment.Chat.Task().Text), nil
	case has(folkmoot.BeforeTool, "please end"):
		return folkmoot.EndRun("ended"), nil
	case has(folkmoot.BeforeTool, "please fail"):
		return folkmoot.Proceed(), errors.New("the hook failed")
	case has(folkmoot.AfterTool, "secret"):
		var settings struct{ Mask string }
		err := folkmoot.Settings(&settings)
		return folkmoot.Rewrite(strings.ReplaceAll(moment.Texts[0], "secret", settings.Mask)), err
	default:
		return folkmoot.Proceed(), nil
	}
}

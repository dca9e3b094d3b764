package main

import (
	"log/slog"
	"net/http"
	"reflect"
	"testing"

	"folkmoot"
	"folkmoot/folkmoottest"
)

var picture = folkmoot.Image{MediaType: "image/png", Data: []byte("\x89PNG\x00")}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v; want %+v", got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) string { return err.Error() }

func TestAToolKnowsItsCaller(t *testing.T) {
	host := folkmoottest.NewHost(t)
	host.Caller = "ann"
	host.User = "ada"
	want := `{"caller":"ann","keyed":true,"session":null,"text":"<é>","user":"ada"}`
	expect(t, must(host.CallTool("echo", textArgs{"<é>"})).Text, want)
	expect(t, failure(host.CallTool("echo", textArgs{""})), "no text")
}

func TestSettingsAndSharedState(t *testing.T) {
	host := folkmoottest.NewHost(t)
	host.SetSettings(map[string]any{"mask": "*"})
	expect(t, must(host.CallTool("configured", nil)).Text, `{"mask":"*"}`)
	expect(t, must(host.CallTool("swap", swapArgs{"n", 1})).Text, `{"was":null}`)
	expect(t, must(host.CallTool("swap", swapArgs{"n", 2})).Text, `{"was":1}`)
}

func TestLogsAreCaptured(t *testing.T) {
	host := folkmoottest.NewHost(t)
	must(host.CallTool("report", textArgs{"hi"}))
	var want []folkmoottest.Log
	for _, level := range []slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError} {
		want = append(want, folkmoottest.Log{Level: level, Text: "hi"})
	}
	expect(t, host.Logs(), want)
}

func TestHTTPIsScripted(t *testing.T) {
	const url = "https://api.test/ask"
	host := folkmoottest.NewHost(t)
	host.Respond(url, folkmoottest.HTTPResponse{Status: 418, Header: http.Header{"x-answer": {"so"}}, Body: "tea"})
	expect(t, must(host.CallTool("send", sendArgs{"POST", url, "coffee"})).Text, `{"answer":"so","body":"tea","status":418}`)
	sent := folkmoottest.HTTPRequest{Method: "POST", URL: url, Header: http.Header{"X-Question": {"why"}}, Body: "coffee"}
	expect(t, host.HTTPRequests(), []folkmoottest.HTTPRequest{sent})
	if _, err := host.CallTool("send", sendArgs{"GET", "https://other.test", ""}); err == nil {
		t.Error("a request that has no scripted response succeeded")
	}
}

func TestAToolReturnsAnImage(t *testing.T) {
	const url = "https://api.test/dot.png"
	host := folkmoottest.NewHost(t)
	host.Respond(url, folkmoottest.HTTPResponse{Header: http.Header{"Content-Type": {"image/png"}}, Body: string(picture.Data)})
	want := folkmoot.Content{Text: "downloaded", Images: []folkmoot.Image{picture}}
	expect(t, must(host.CallTool("download", downloadArgs{url})), want)
}

func TestTheSelectorAsksItsModel(t *testing.T) {
	chat := folkmoottest.NewHost(t).NewChat([]string{"ann", "bob"}, "Begin.", picture)
	expect(t, must(chat.Select()), folkmoot.Speak("bob"))
	chat.Say("bob", "Hi.")
	chat.Reply("0")
	expect(t, must(chat.Select()), folkmoot.Narrow("ann"))
	expect(t, chat.Reason(), "call 2 after bob")
	expect(t, chat.Requests()[0].Messages, []folkmoot.RequestMessage{folkmoot.User("Who is next?", picture)})
	chat.Say("ann", "Bye.")
	expect(t, must(chat.Select()), folkmoot.EndChat())
}

func TestTheAgentSpeaksOnce(t *testing.T) {
	chat := folkmoottest.NewHost(t).NewChat([]string{"ann"}, "Begin.", picture)
	chat.Instructions = "Be brief."
	chat.AddOwnTool("echo")
	if _, err := chat.TakeTurn("ann"); err == nil {
		t.Error("the agent spoke with no scripted reply")
	}

	chat.Reply("Yes.")
	expect(t, must(chat.TakeTurn("ann")), folkmoot.Content{
		Text:   `{"caller":"ann","keyed":true,"session":null,"text":"Yes.","user":null}`,
		Images: []folkmoot.Image{picture},
	})
	request := chat.Requests()[1]
	expect(t, request.Instructions, "Be brief.")
	expect(t, request.Messages[2], folkmoot.User("c", picture))
	expect(t, failure(chat.TakeTurn("ann")), "once is enough")
}

func TestTheHook(t *testing.T) {
	host := folkmoottest.NewHost(t)
	host.SetSettings(map[string]any{"mask": "*"})
	chat := host.NewChat([]string{"ann"}, "Begin.")
	intercept := func(point folkmoot.Point, text string) (folkmoot.Verdict, error) {
		return chat.Intercept(folkmoot.Moment{Point: point, Member: "ann", Tool: "echo", Texts: []string{text}})
	}
	expect(t, must(intercept(folkmoot.BeforeTool, "a secret")), folkmoot.Proceed())
	expect(t, must(intercept(folkmoot.BeforeTool, "please block")), folkmoot.Block("blocked for ann"))
	expect(t, must(intercept(folkmoot.BeforeTool, "please answer")), folkmoot.Answer("Begin."))
	expect(t, must(intercept(folkmoot.BeforeTool, "please end")), folkmoot.EndRun("ended"))
	expect(t, failure(intercept(folkmoot.BeforeTool, "please fail")), "the hook failed")
	expect(t, must(intercept(folkmoot.AfterTool, "a secret")), folkmoot.Rewrite("a *"))
}

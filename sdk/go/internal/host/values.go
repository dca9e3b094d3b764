package host

import (
	"encoding/json"
	"strings"
)

// Package folkmoot exports and documents most of these types.
type (
	Image struct {
		MediaType string
		Data      []byte
	}

	Content struct {
		Text   string
		Images []Image
	}

	Message struct {
		Source string
		Content
		Turn int
	}

	Member struct{ Name, Description string }

	ToolDefinition struct {
		Name, Description string
		Parameters        json.RawMessage
	}

	ToolCall struct{ Caller, IdempotencyKey, User, Session string }

	Request struct {
		Instructions string
		NoTranscript bool
		Messages     []RequestMessage
		Tools        bool
	}

	RequestMessage struct {
		Content
		IsAssistant bool
	}

	Choice struct {
		Kind  ChoiceKind
		Names []string
	}

	Point uint8

	Moment struct {
		Point        Point
		Member, Tool string
		Texts        []string
		Chat         Chat
	}

	Verdict struct {
		Kind   VerdictKind
		Texts  []string
		Reason string
		Answer Content
	}
)

// A ChoiceKind says which function of package folkmoot made a Choice.
type ChoiceKind uint8

const (
	Defer ChoiceKind = iota
	Speak
	Narrow
	EndChat
)

// A VerdictKind says which function of package folkmoot made a Verdict.
type VerdictKind uint8

const (
	Proceed VerdictKind = iota
	Rewrite
	Block
	Answer
	EndRun
)

// Marshal writes JSON for a model to read, so <, > and & are not escaped.
func Marshal(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// MarshalArguments is Marshal, except that nil becomes an empty object.
func MarshalArguments(arguments any) (string, error) {
	text, err := Marshal(arguments)
	if text == "null" {
		return "{}", nil
	}
	return text, err
}

//go:build wasip1

package component

import (
	"errors"
	"strings"

	"folkmoot/internal/abi"
	wit "folkmoot/internal/bindings/folkmoot_plugin_host"
	types "folkmoot/internal/bindings/folkmoot_plugin_types"
	"folkmoot/internal/host"
)

// Text makes a string fit to pass to the host, which traps on one that is not UTF-8.
func Text(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// Texts applies Text to each string.
func Texts(texts []string) []string {
	valid := make([]string, len(texts))
	for index, text := range texts {
		valid[index] = Text(text)
	}
	return valid
}

// Parts converts content for the host.
func Parts(content host.Content) []types.Part {
	var parts []types.Part
	if content.Text != "" || len(content.Images) == 0 {
		parts = append(parts, types.MakePartText(Text(content.Text)))
	}
	for _, image := range content.Images {
		parts = append(parts, types.MakePartMedia(types.Media{MediaType: Text(image.MediaType), Data: image.Data}))
	}
	return parts
}

func contentOf(parts []types.Part) host.Content {
	var content host.Content
	for _, part := range parts {
		switch part.Tag() {
		case types.PartText:
			content.Text += part.Text()
		case types.PartMedia:
			if media := part.Media(); strings.HasPrefix(media.MediaType, "image/") {
				content.Images = append(content.Images, host.Image(media))
			}
		}
	}
	return content
}

// Reply converts what a model or a tool returned.
func Reply(result abi.Result[[]types.Part, string]) (host.Content, error) {
	if result.IsErr() {
		return host.Content{}, errors.New(result.Err())
	}
	return contentOf(result.Ok()), nil
}

// ModelRequest builds a request on the host. The call that sends it takes ownership of the handle.
func ModelRequest(request host.Request) *wit.ModelRequest {
	handle := wit.MakeModelRequest()
	if request.Instructions != "" {
		handle.SetInstructions(Text(request.Instructions))
	}
	if !request.NoTranscript {
		handle.AddTranscript()
	}
	for _, message := range request.Messages {
		if message.IsAssistant {
			handle.AddAssistant(Parts(message.Content))
		} else {
			handle.AddUser(Parts(message.Content))
		}
	}
	if request.Tools {
		handle.OfferTools()
	}
	return handle
}

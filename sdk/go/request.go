package folkmoot

import "folkmoot/internal/host"

// A Request is what an agent or a selector sends to its model. Any field may be left out.
//
//   - Instructions is the system prompt. An agent's default is its own instructions.
//   - NoTranscript leaves out the chat so far.
//   - Messages follow the transcript. Make them with [User] and [Assistant].
//   - Tools offers an agent's tools. The host runs them until the model replies with text.
type Request = host.Request

// A RequestMessage is one message of a [Request]: a Text and Images, and whether it IsAssistant.
type RequestMessage = host.RequestMessage

// User returns a message to the model.
func User(text string, images ...Image) RequestMessage {
	return RequestMessage{Content: Content{Text: text, Images: images}}
}

// Assistant returns a message from the model.
func Assistant(text string) RequestMessage {
	return RequestMessage{Content: Content{Text: text}, IsAssistant: true}
}

// Prompt returns a request of the chat so far, and then one message to the model.
func Prompt(text string, images ...Image) Request {
	return Request{Messages: []RequestMessage{User(text, images...)}}
}

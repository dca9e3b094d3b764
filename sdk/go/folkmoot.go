// Package folkmoot is the SDK for Folkmoot plugins.
//
// A plugin is a main package that registers its roles in an init function, with [RegisterTool],
// [RegisterSelector], [RegisterAgent] and [RegisterHook]. Its main function is never called. Each
// call gets a fresh instance, so a change to a global variable does not outlive the call.
//
// Log with log/slog or log, and make requests with net/http. Package folkmoot/folkmoottest is a fake
// host for tests.
package folkmoot

import (
	"encoding/json"
	"fmt"

	"folkmoot/internal/host"
)

// An Image has a MediaType, such as "image/png", and the Data of its file.
type Image = host.Image

// Content is a Text with any number of Images.
type Content = host.Content

// Settings unmarshals this plugin's settings in the team file into target, as encoding/json does.
// So fields that the team does not set keep their values.
func Settings(target any) error {
	if host.Current == nil {
		return host.ErrNoRun
	}
	if err := json.Unmarshal([]byte(host.Current.Settings()), target); err != nil {
		return fmt.Errorf("the plugin's settings: %w", err)
	}
	return nil
}

// Shared unmarshals a value of the run's shared state into target. If there is no such key, it
// leaves target unchanged and returns false.
func Shared(key string, target any) (found bool, err error) {
	if host.Current == nil {
		return false, host.ErrNoRun
	}
	return load(host.Current, key, target)
}

// SetShared stores a value in the run's shared state, as JSON. A nil value removes the key. The
// change is discarded if the plugin's call fails.
func SetShared(key string, value any) error {
	if host.Current == nil {
		return host.ErrNoRun
	}
	return store(host.Current, key, value)
}

func load(state host.State, key string, target any) (found bool, err error) {
	text, found := state.Get(key)
	if !found {
		return false, nil
	}
	if err := json.Unmarshal([]byte(text), target); err != nil {
		return true, fmt.Errorf("the value of %q: %w", key, err)
	}
	return true, nil
}

func store(state host.State, key string, value any) error {
	text, err := host.Marshal(value)
	if err != nil {
		return fmt.Errorf("the value of %q: %w", key, err)
	}
	state.Set(key, text)
	return nil
}

// contentOf converts what a tool or an agent returned.
func contentOf(result any) (Content, error) {
	switch result := result.(type) {
	case string:
		return Content{Text: result}, nil
	case Content:
		return result, nil
	case Image:
		return Content{Images: []Image{result}}, nil
	case []Image:
		return Content{Images: result}, nil
	case *Content:
		if result != nil {
			return contentOf(*result)
		}
	case *Image:
		if result != nil {
			return contentOf(*result)
		}
	}
	text, err := host.Marshal(result)
	return Content{Text: text}, err
}

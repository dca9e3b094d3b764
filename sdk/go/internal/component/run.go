//go:build wasip1

// Package component implements package host with the bindings that the build generates. The
// packages below it export the roles, under the names that those bindings expect.
package component

import (
	"log/slog"

	log "folkmoot/internal/bindings/folkmoot_plugin_log"
	settings "folkmoot/internal/bindings/folkmoot_plugin_settings"
	shared "folkmoot/internal/bindings/folkmoot_plugin_shared"
)

// run implements host.Run.
type run struct{}

func (run) Settings() string     { return settings.Get() }
func (run) Set(key, json string) { shared.Set(Text(key), Text(json)) }

func (run) Get(key string) (string, bool) {
	value := shared.Get(Text(key))
	return value.Some(), value.IsSome()
}

func (run) Log(level slog.Level, text string) {
	switch {
	case level >= slog.LevelError:
		log.Error(Text(text))
	case level >= slog.LevelWarn:
		log.Warn(Text(text))
	case level >= slog.LevelInfo:
		log.Info(Text(text))
	default:
		log.Debug(Text(text))
	}
}

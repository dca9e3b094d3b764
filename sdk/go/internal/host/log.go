package host

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"unicode"
)

// LogHandler writes each record to the log of [Current], as its message and then key=value pairs.
// The host adds the time, and decides which levels to show.
type LogHandler struct {
	pairs  string // From WithAttrs, each with a space before it.
	prefix string // From WithGroup, each name with a dot after it.
}

func (LogHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h LogHandler) Handle(_ context.Context, record slog.Record) error {
	text := record.Message + h.pairs
	for attr := range record.Attrs {
		text += pairs(h.prefix, attr)
	}
	if Current == nil {
		_, err := fmt.Fprintln(os.Stderr, text)
		return err
	}
	Current.Log(record.Level, text)
	return nil
}

func (h LogHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.pairs += pairs(h.prefix, attr)
	}
	return h
}

func (h LogHandler) WithGroup(name string) slog.Handler {
	if name != "" {
		h.prefix += name + "."
	}
	return h
}

func pairs(prefix string, attr slog.Attr) string {
	attr.Value = attr.Value.Resolve()
	if attr.Equal(slog.Attr{}) {
		return ""
	}
	if attr.Value.Kind() == slog.KindGroup {
		group := LogHandler{prefix: prefix}.WithGroup(attr.Key).WithAttrs(attr.Value.Group())
		return group.(LogHandler).pairs
	}
	value := attr.Value.String()
	if value == "" || strings.ContainsFunc(value, needsQuotes) {
		value = strconv.Quote(value)
	}
	return " " + prefix + attr.Key + "=" + value
}

func needsQuotes(r rune) bool { return r == ' ' || r == '"' || r == '=' || !unicode.IsPrint(r) }

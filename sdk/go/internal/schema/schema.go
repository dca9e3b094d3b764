// Package schema derives the JSON Schema of a tool's arguments from a Go struct.
package schema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// A Schema describes the JSON from which encoding/json can unmarshal one Go type.
type Schema struct {
	Type                 string            `json:"-"` // It is "" if any value will do.
	Nullable             bool              `json:"-"`
	Description          string            `json:"description,omitempty"`
	Format               string            `json:"format,omitempty"`
	ContentEncoding      string            `json:"contentEncoding,omitempty"`
	Pattern              string            `json:"pattern,omitempty"`
	Enum                 []json.RawMessage `json:"enum,omitempty"`
	Default              json.RawMessage   `json:"default,omitempty"`
	Minimum              json.Number       `json:"minimum,omitempty"`
	Maximum              json.Number       `json:"maximum,omitempty"`
	Items                *Schema           `json:"items,omitempty"`
	MinItems             int               `json:"minItems,omitempty"`
	MaxItems             int               `json:"maxItems,omitempty"`
	Properties           Properties        `json:"properties,omitzero"`
	Required             []string          `json:"required,omitempty"`
	AdditionalProperties *Schema           `json:"additionalProperties,omitempty"`
}

// Properties keep the order of the struct's fields, since a model writes them in that order.
type Properties []Property

// A Property is one field of a struct.
type Property struct {
	Name   string
	Schema *Schema
}

// OfStruct returns the schema of a struct, or of a pointer to one.
func OfStruct(goType reflect.Type) (*Schema, error) {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if goType.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its arguments must be a struct, not %v", goType)
	}
	return ofFields(goType, []reflect.Type{goType})
}

// of returns the schema of a type. The types in parents are those that contain it.
func of(goType reflect.Type, parents []reflect.Type) (*Schema, error) {
	if slices.Contains(parents, goType) {
		return nil, fmt.Errorf("%v contains itself; use json.RawMessage or any there", goType)
	}
	parents = append(parents, goType)
	switch {
	case goType == reflect.TypeFor[time.Time]():
		return &Schema{Type: "string", Format: "date-time"}, nil
	case goType == reflect.TypeFor[json.Number]():
		return &Schema{Type: "number"}, nil
	case implements[json.Unmarshaler](goType):
		return &Schema{}, nil
	case implements[encoding.TextUnmarshaler](goType):
		return &Schema{Type: "string"}, nil
	case isInteger(goType):
		return ofInteger(goType), nil
	}

	switch goType.Kind() {
	case reflect.Bool:
		return &Schema{Type: "boolean"}, nil
	case reflect.String:
		return &Schema{Type: "string"}, nil
	case reflect.Float32, reflect.Float64:
		return &Schema{Type: "number"}, nil
	case reflect.Struct:
		return ofFields(goType, parents)
	case reflect.Pointer:
		schema, err := of(goType.Elem(), parents)
		if err == nil {
			schema.Nullable = true
		}
		return schema, err
	case reflect.Slice:
		if goType.Elem() == reflect.TypeFor[byte]() {
			return &Schema{Type: "string", ContentEncoding: "base64"}, nil
		}
		items, err := of(goType.Elem(), parents)
		return &Schema{Type: "array", Items: items}, err
	case reflect.Array:
		items, err := of(goType.Elem(), parents)
		return &Schema{Type: "array", Items: items, MinItems: goType.Len(), MaxItems: goType.Len()}, err
	case reflect.Map:
		key := goType.Key()
		if key.Kind() == reflect.String || isInteger(key) || implements[encoding.TextUnmarshaler](key) {
			values, err := of(goType.Elem(), parents)
			return &Schema{Type: "object", AdditionalProperties: values}, err
		}
	case reflect.Interface:
		if goType.NumMethod() == 0 {
			return &Schema{}, nil
		}
	}
	return nil, fmt.Errorf("%v cannot be read from JSON", goType)
}

// ofInteger gives the bounds of a small type, which a model's number could well exceed.
func ofInteger(goType reflect.Type) *Schema {
	schema := &Schema{Type: "integer"}
	bits := goType.Bits()
	isSmall := bits < 32
	if reflect.Zero(goType).CanUint() {
		schema.Minimum = "0"
	} else {
		bits--
		if isSmall {
			schema.Minimum = json.Number(fmt.Sprint(-1 << bits))
		}
	}
	if isSmall {
		schema.Maximum = json.Number(fmt.Sprint(1<<bits - 1))
	}
	return schema
}

func isInteger(goType reflect.Type) bool {
	zero := reflect.Zero(goType)
	return zero.CanInt() || zero.CanUint()
}

func implements[Interface any](goType reflect.Type) bool {
	return reflect.PointerTo(goType).Implements(reflect.TypeFor[Interface]())
}

// JSON returns the schema's text.
func (s *Schema) JSON() json.RawMessage {
	text, err := json.Marshal(s)
	if err != nil {
		panic(err) // Every value was checked as its tag was read.
	}
	return text
}

func (s *Schema) MarshalJSON() ([]byte, error) {
	type keywords Schema // This has no MarshalJSON, which would call itself.
	whole := struct {
		Type any `json:"type,omitempty"`
		*keywords
	}{keywords: (*keywords)(s)}
	if s.Type != "" {
		whole.Type = s.Type
		if s.Nullable {
			whole.Type = []string{s.Type, "null"}
		}
	}
	return json.Marshal(whole)
}

func (properties Properties) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for index, property := range properties {
		name, err := json.Marshal(property.Name)
		if err != nil {
			return nil, err
		}
		if index > 0 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, "%s:%s", name, property.Schema.JSON())
	}
	return append(text, '}'), nil
}

package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A field is a struct's field as encoding/json sees it.
type field struct {
	reflect.StructField
	name    string
	options []string
	depth   int // How many embedded structs it is inside.
}

func ofFields(goType reflect.Type, parents []reflect.Type) (*Schema, error) {
	object := &Schema{Type: "object", Properties: Properties{}}
	fields := fieldsOf(goType, nil)
	for index, field := range fields {
		isHidden := false
		for otherIndex, other := range fields {
			if otherIndex != index && other.name == field.name {
				if other.depth == field.depth {
					return nil, fmt.Errorf("%v has two fields named %q", goType, field.name)
				}
				isHidden = isHidden || other.depth < field.depth
			}
		}
		if isHidden {
			continue
		}
		schema, err := field.schema(parents)
		if err != nil {
			return nil, fmt.Errorf("the field %s: %w", field.Name, err)
		}
		object.Properties = append(object.Properties, Property{field.name, schema})
		if !schema.Nullable && schema.Default == nil && !field.has("omitempty") && !field.has("omitzero") {
			object.Required = append(object.Required, field.name)
		}
	}
	return object, nil
}

// fieldsOf lists a struct's fields, with those of the structs that it embeds in their place.
func fieldsOf(goType reflect.Type, embedders []reflect.Type) []field {
	if slices.Contains(embedders, goType) {
		return nil
	}
	var fields []field
	for goField := range goType.Fields() {
		tag := goField.Tag.Get("json")
		parts := strings.Split(tag, ",")
		inner := goField.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if goField.Anonymous && parts[0] == "" && inner.Kind() == reflect.Struct {
			fields = append(fields, fieldsOf(inner, append(embedders, goType))...)
		} else if goField.IsExported() && tag != "-" {
			fields = append(fields, field{goField, cmp.Or(parts[0], goField.Name), parts[1:], len(embedders)})
		}
	}
	return fields
}

func (f field) has(option string) bool { return slices.Contains(f.options, option) }

// schema returns the schema of the field's type, with what its tags add.
func (f field) schema(parents []reflect.Type) (*Schema, error) {
	schema, err := of(f.Type, parents)
	if err != nil {
		return nil, err
	}
	if f.has("string") {
		return nil, fmt.Errorf(`the option "string" is not supported; give it the type string`)
	}
	schema.Description = f.Tag.Get("description")
	if text, found := f.Tag.Lookup("default"); found {
		if schema.Default, err = schema.literal(text, f.Type); err != nil {
			return nil, fmt.Errorf("its default: %w", err)
		}
	}

	// The other tags of a list apply to its items.
	item, itemType := schema, f.Type
	for item.Items != nil {
		for itemType.Kind() == reflect.Pointer {
			itemType = itemType.Elem()
		}
		item, itemType = item.Items, itemType.Elem()
	}
	return schema, item.constrain(f.Tag, itemType)
}

func (s *Schema) constrain(tag reflect.StructTag, goType reflect.Type) error {
	s.Pattern = tag.Get("pattern")
	s.Format = cmp.Or(tag.Get("format"), s.Format)
	for key, bound := range map[string]*json.Number{"minimum": &s.Minimum, "maximum": &s.Maximum} {
		if text, found := tag.Lookup(key); found && json.Unmarshal([]byte(text), bound) != nil {
			return fmt.Errorf("its %s %q is not a number", key, text)
		}
	}
	list, found := tag.Lookup("enum")
	if !found {
		return nil
	}
	for text := range strings.SplitSeq(list, ",") {
		value, err := s.literal(strings.TrimSpace(text), goType)
		if err != nil {
			return fmt.Errorf("its enum: %w", err)
		}
		s.Enum = append(s.Enum, value)
	}
	if s.Nullable {
		s.Enum = append(s.Enum, json.RawMessage("null"))
	}
	return nil
}

// literal reads a value from a tag, where a string has no quotes and all else is JSON.
func (s *Schema) literal(text string, goType reflect.Type) (json.RawMessage, error) {
	value := []byte(text)
	if s.Type == "string" {
		value, _ = json.Marshal(text) // A string always marshals.
	}
	if json.Unmarshal(value, reflect.New(goType).Interface()) != nil {
		return nil, fmt.Errorf("%q is not a valid %v", text, goType)
	}
	return value, nil
}

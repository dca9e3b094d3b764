package schema

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Unmarshal is json.Unmarshal for a text that has passed the schema. It also fills in defaults, and
// reads integers such as 2.0 and 1e3, which JSON Schema accepts and encoding/json does not.
func (s *Schema) Unmarshal(text string, target any) error {
	value, err := decode(text)
	if err != nil {
		return err
	}
	completed, err := json.Marshal(s.complete(value))
	if err != nil {
		return err
	}
	return json.Unmarshal(completed, target)
}

// decode keeps each number as its text, so that a large integer loses no digits.
func decode(text string) (value any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func (s *Schema) complete(value any) any {
	if s == nil {
		return value
	}
	switch value := value.(type) {
	case json.Number:
		if s.Type == "integer" {
			return plainInteger(value)
		}
	case []any:
		for index, item := range value {
			value[index] = s.Items.complete(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = s.AdditionalProperties.complete(item)
		}
		for _, property := range s.Properties {
			item, found := value[property.Name]
			if !found && property.Schema.Default == nil {
				continue
			}
			if !found {
				item, _ = decode(string(property.Schema.Default)) // It was checked with its tag.
			}
			value[property.Name] = property.Schema.complete(item)
		}
	}
	return value
}

func plainInteger(number json.Number) json.Number {
	const exactLimit = 1 << 53 // From here on, a float64 may have been rounded.
	float, err := number.Float64()
	if err != nil || float != math.Trunc(float) || math.Abs(float) >= exactLimit {
		return number
	}
	return json.Number(strconv.FormatInt(int64(float), 10))
}

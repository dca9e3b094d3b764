package schema

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

type paging struct {
	Limit int    `json:"limit" default:"10" minimum:"1"`
	Name  string `json:"name"`
}

type stop struct {
	Unit string `json:"unit" enum:"ft, mi" default:"ft"`
}

type node struct{ Children []node }

func TestEachTypeHasItsSchema(t *testing.T) {
	for want, goType := range map[string]reflect.Type{
		`{"type":"integer"}`:                                          reflect.TypeFor[int64](),
		`{"type":"integer","minimum":0}`:                              reflect.TypeFor[uint](),
		`{"type":"integer","minimum":0,"maximum":255}`:                reflect.TypeFor[uint8](),
		`{"type":"integer","minimum":-32768,"maximum":32767}`:         reflect.TypeFor[int16](),
		`{"type":["number","null"]}`:                                  reflect.TypeFor[*float64](),
		`{"type":"string"}`:                                           reflect.TypeFor[netip.Addr](),
		`{"type":"string","format":"date-time"}`:                      reflect.TypeFor[time.Time](),
		`{"type":"string","contentEncoding":"base64"}`:                reflect.TypeFor[[]byte](),
		`{"type":"array","items":{},"minItems":2,"maxItems":2}`:       reflect.TypeFor[[2]any](),
		`{"type":"object","additionalProperties":{"type":"boolean"}}`: reflect.TypeFor[map[string]bool](),
		`{"type":"object","properties":{}}`:                           reflect.TypeFor[struct{}](),
		`{"type":"array","items":{}}`:                                 reflect.TypeFor[[]json.RawMessage](),
	} {
		schema, err := of(goType, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(schema.JSON()); got != want {
			t.Errorf("%v: got %s; want %s", goType, got, want)
		}
	}
}

func TestFieldsAreThoseOfEncodingJSON(t *testing.T) {
	type args struct {
		Name bool `json:"name" description:"It hides the other."`
		paging
		Sizes   []int `json:",omitempty" enum:"1,2"`
		Skipped int   `json:"-"`
		private int
	}
	schema, err := OfStruct(reflect.TypeFor[*args]())
	if err != nil {
		t.Fatal(err)
	}
	want := `{"type":"object","properties":{` +
		`"name":{"type":"boolean","description":"It hides the other."},` +
		`"limit":{"type":"integer","default":10,"minimum":1},` +
		`"Sizes":{"type":"array","items":{"type":"integer","enum":[1,2]}}` +
		`},"required":["name"]}`
	if got := string(schema.JSON()); got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for want, value := range map[string]any{
		"must be a struct, not string":       "",
		"schema.node contains itself":        node{},
		"the field Done: chan int cannot be": struct{ Done chan int }{},
		`default: "300" is not a valid uint8`: struct {
			Count uint8 `default:"300"`
		}{},
		`minimum "low" is not a number`: struct {
			Count int `minimum:"low"`
		}{},
		`enum: "two" is not a valid int`: struct {
			Count int `enum:"1,two"`
		}{},
	} {
		if _, err := OfStruct(reflect.TypeOf(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestDefaultsApplyAtEveryDepthAndIntegersAreExact(t *testing.T) {
	type args struct {
		paging
		Stops  []stop
		ByName map[string]stop
		Counts []int64
	}
	schema, err := OfStruct(reflect.TypeFor[args]())
	if err != nil {
		t.Fatal(err)
	}
	var got args
	text := `{"Stops": [{}, {"unit": "mi"}], "ByName": {"a": {}}, "Counts": [2.0, 1e3, 9007199254740993]}`
	err = schema.Unmarshal(text, &got)
	want := args{paging{Limit: 10}, []stop{{"ft"}, {"mi"}}, map[string]stop{"a": {"ft"}}, []int64{2, 1000, 9007199254740993}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if schema.Unmarshal(`{"Counts": [1.5]}`, &got) == nil {
		t.Error("a fraction was read as an integer")
	}
}

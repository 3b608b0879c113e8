package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/internal/plain"
	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
)

// A Document is the text of a hashed JSON document, sent inline or inside a
// string. Its bytes are untouched and unchecked, and it is nil when absent or
// null, even if required: the engine that reads it is the judge.
type Document []byte

// A Word is a string that is often all digits, such as a version, and so may be
// sent as a number.
type Word string

var errSurrogate = errors.New(`holds a lone surrogate (half of a \uD800-\uDFFF pair), which is not text; remove it`)

// store converts value by the declared type and sets field. given is false for
// a value that means "not set". An error reads on from the argument's name.
func (p *parameter) store(value []byte, field reflect.Value) (given bool, err error) {
	if rawjson.Absent(value) {
		return false, nil
	}
	if document, ok := field.Addr().Interface().(*Document); ok {
		*document = value
		if rawjson.Kind(value) == '"' {
			text, whole := rawjson.UnquoteBytes(value)
			if !whole {
				return false, errSurrogate
			}
			*document = text
		}
		return true, nil
	}
	if string(value) == `""` && (p.Type != "string" || p.Enum != nil) {
		return false, nil // A form field left blank.
	}
	if p.Type != "string" {
		value = unwrap(value)
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch target := field.Addr().Interface().(type) {
	case *string:
		*target, err = p.text(value)
	case *Word:
		text := string(value)
		if rawjson.Kind(value) != '0' {
			text, err = p.text(value)
		}
		*target = Word(text)
	case *[]string:
		*target, err = p.texts(value)
	case *float64:
		*target, err = p.number(value)
	case *int:
		var number float64
		number, err = p.number(value)
		*target = int(number)
	case *bool:
		*target, err = value[0] == 't', wantKind(value, 't', "true or false")
	case *json.RawMessage:
		*target, err = value, wantKind(value, '{', "an object")
		if p.Type == "array" {
			err = wantKind(value, '[', "an array")
		}
	default:
		panic(fmt.Sprintf("the argument %s has the unsupported type %T", p.name, target))
	}
	return true, err
}

func wantKind(value []byte, kind byte, want string) error {
	if rawjson.Kind(value) == kind {
		return nil
	}
	return mustBe(want, value)
}

func mustBe(want string, value []byte) error {
	got := rawjson.Describe(value)
	if kind := rawjson.Kind(value); kind != '{' && kind != '[' {
		got = plain.Short(string(value))
	}
	return fmt.Errorf("must be %s, got %s", want, got)
}

func (p *parameter) text(value []byte) (string, error) {
	if err := wantKind(value, '"', "a string"); err != nil {
		return "", err
	}
	text, whole := rawjson.Unquote(value)
	if !whole {
		return "", errSurrogate
	}
	if p.Enum != nil && !slices.Contains(p.Enum, text) {
		return "", mustBe("one of "+strings.Join(p.Enum, ", "), value)
	}
	return text, nil
}

func (p *parameter) texts(value []byte) ([]string, error) {
	if err := wantKind(value, '[', `an array of strings, such as ["a", "b"]`); err != nil {
		return nil, err
	}
	texts := []string{}
	for element := range rawjson.Elements(value) {
		text, err := p.text(element)
		if err != nil {
			return nil, fmt.Errorf("item %d %w", len(texts), err)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func (p *parameter) number(value []byte) (float64, error) {
	want, lowest, highest := "a number", -math.MaxFloat64, math.MaxFloat64
	if p.Type == "integer" {
		want, lowest, highest = "a whole number", math.MinInt32, math.MaxInt32
	}
	if p.Minimum != nil {
		lowest = *p.Minimum
	}
	if p.Maximum != nil {
		highest = *p.Maximum
	}
	number, err := strconv.ParseFloat(string(value), 64)
	switch {
	case rawjson.Kind(value) != '0' || p.Type == "integer" && number != math.Trunc(number):
		return 0, mustBe(want, value)
	case number < lowest:
		return 0, mustBe(fmt.Sprintf("at least %.10g", lowest), value)
	case number > highest || err != nil:
		return 0, mustBe(fmt.Sprintf("at most %.10g", highest), value)
	}
	return number, nil
}

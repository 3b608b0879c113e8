package tool

import (
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/internal/plain"
	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
	"github.com/cwi-mcp/cwi-mcp/internal/suggest"
)

// CodeBadArgument is the code of every error about an argument's name, type or range.
const CodeBadArgument = "args.invalid"

// addedByClients are arguments that Gemini CLI and n8n put in every call. The
// model cannot leave them out.
var addedByClients = []string{"wait_for_previous", "toolCallId"}

// A parameter is one property of an input schema, and the field that takes it.
type parameter struct {
	Type             string
	Enum             []string
	Minimum, Maximum *float64

	name     string
	field    []int
	required bool
}

type parameters []*parameter

// declare pairs a schema with a struct. It panics if they differ, which is a
// bug that any call of the tool shows.
func declare[In any](spec Spec) parameters {
	var schema struct {
		Properties map[string]parameter
		Required   []string
	}
	if err := json.Unmarshal([]byte(spec.Input), &schema); err != nil {
		panic(fmt.Sprintf("the input schema of %s: %v", spec.Name, err))
	}
	var all parameters
	for _, field := range reflect.VisibleFields(reflect.TypeFor[In]()) {
		if field.Anonymous {
			continue
		}
		name := field.Tag.Get("arg")
		p, declared := schema.Properties[name]
		if !declared {
			panic(fmt.Sprintf("%s has the field %s, which its schema lacks", spec.Name, field.Name))
		}
		p.name, p.field = name, field.Index
		p.required = slices.Contains(schema.Required, name) && field.Type != reflect.TypeFor[Document]()
		all = append(all, &p)
	}
	if len(all) != len(schema.Properties) {
		panic(fmt.Sprintf("the schema of %s has a property with no field", spec.Name))
	}
	return all
}

// decode fills the struct that target points to. It accepts what has one
// certain meaning and refuses the rest by name.
func (ps parameters) decode(toolName string, arguments []byte, target any) error {
	arguments, ok := asObject(arguments)
	if !ok {
		return &Error{Message: "tool arguments must be an object", Notes: []string{ps.usage(toolName)}}
	}
	fields := reflect.ValueOf(target).Elem()
	seen, given := make([]bool, len(ps)), make([]bool, len(ps))
	for name, value := range rawjson.MemberBytes(arguments) {
		i := slices.IndexFunc(ps, func(p *parameter) bool { return p.name == string(name) })
		switch {
		case i < 0 && slices.Contains(addedByClients, string(name)):
			continue
		case i < 0:
			return ps.unknown(toolName, string(name))
		case seen[i]:
			return Errorf(CodeBadArgument, "%s appears twice; send it once", name)
		}
		seen[i] = true
		var err error
		if given[i], err = ps[i].store(value, fields.FieldByIndex(ps[i].field)); err != nil {
			return Errorf(CodeBadArgument, "%s %v", name, err)
		}
	}
	for i, p := range ps {
		if p.required && !given[i] {
			return Errorf(CodeBadArgument, "%s is missing; %s needs it", p.name, toolName)
		}
	}
	return nil
}

// Given yields the arguments that a client set, as it sent them: not those that
// are null or blank, nor those that clients add. They must have been decoded.
func Given(arguments []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		object, _ := asObject(arguments)
		for name, value := range rawjson.Members(object) {
			if !rawjson.Absent(value) && string(value) != `""` && !slices.Contains(addedByClients, name) && !yield(name, value) {
				return
			}
		}
	}
}

// asObject returns the object that arguments stands for; nil is an empty one.
func asObject(arguments []byte) ([]byte, bool) {
	switch string(arguments) {
	case "", "null", "false", "0", `""`:
		return nil, true
	}
	arguments = unwrap(arguments)
	return arguments, rawjson.Kind(arguments) == '{'
}

// unwrap returns the JSON that a string holds, if it holds JSON. Several
// clients send objects, arrays and numbers that way.
func unwrap(value []byte) []byte {
	if rawjson.Kind(value) != '"' {
		return value
	}
	text, ok := rawjson.Unquote(value)
	inner := []byte(strings.TrimSpace(text))
	if !ok || rawjson.Check(inner) != nil {
		return value
	}
	return inner
}

func (ps parameters) names() []string {
	names := make([]string, len(ps))
	for i, p := range ps {
		names[i] = p.name
	}
	return names
}

func (ps parameters) usage(toolName string) string {
	if len(ps) == 0 {
		return toolName + " takes no arguments"
	}
	return toolName + " takes " + strings.Join(ps.names(), ", ")
}

// unknown refuses an argument: a mistyped filter must not return unfiltered data.
func (ps parameters) unknown(toolName, name string) *Error {
	nearest := ""
	if len(ps) > 0 {
		nearest = fmt.Sprintf(" (the nearest is %q)", suggest.Nearest(name, ps.names(), 1)[0])
	}
	return Errorf(CodeBadArgument, `unknown argument "%s"%s; %s`, plain.Short(name), nearest, ps.usage(toolName))
}

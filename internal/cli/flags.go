package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/internal/suggest"
	"github.com/cwi-mcp/cwi-mcp/internal/version"
)

// An option is a flag, and the environment variable that stands in for it.
type option struct {
	name     string
	env      string // "" for an option of one command
	value    string // the value's name in the help; "" for a switch
	fallback string // the default, parsed like a given value
	help     string
	set      func(string) error
}

// A given is one flag on the command line.
type given struct{ name, value string }

// parseArgs splits args into flags, which may stand anywhere, and operands. The
// standard flag package stops at the first operand and suggests nothing.
// --help and --version are always known.
func parseArgs(args []string, known []option) (flags []given, operands []string, err error) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			return flags, append(operands, args...), nil
		}
		if len(arg) < 2 || arg[0] != '-' {
			operands = append(operands, arg)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		i := slices.IndexFunc(known, named(name))
		switch {
		case name == "h" || name == "help":
			name = "help"
		case name == "version":
		case i < 0:
			return nil, nil, unknownFlag(name, known)
		case hasValue:
		case known[i].value == "":
			value = "true"
		case len(args) == 0:
			return nil, nil, badInput("--%s needs a value: --%[1]s %s", name, known[i].value)
		default:
			value, args = args[0], args[1:]
		}
		flags = append(flags, given{name, value})
	}
	return flags, operands, nil
}

func named(name string) func(option) bool {
	return func(o option) bool { return o.name == name }
}

func unknownFlag(name string, known []option) error {
	names := []string{"help", "version"}
	for _, o := range known {
		names = append(names, o.name)
	}
	return badInput("unknown flag --%s (the nearest is --%s); see --help", name, suggest.Nearest(name, names, 1)[0])
}

// apply gives each option its value: the last flag, else its variable, else its
// default. A bad value is reported under the name by which it was given.
func apply(options []option, flags []given, getenv func(string) string) error {
	for _, flag := range flags {
		if !slices.ContainsFunc(options, named(flag.name)) {
			return badInput("--%s is not a flag of this command; see --help", flag.name)
		}
	}
	for _, o := range options {
		source, value := "the default of --"+o.name, o.fallback
		if o.env != "" && isSet(getenv(o.env)) {
			source, value = o.env, strings.TrimSpace(getenv(o.env))
		}
		for _, flag := range flags {
			if flag.name == o.name && isSet(flag.value) {
				source, value = "--"+o.name, flag.value
			}
		}
		if value == "" {
			continue
		}
		if err := o.set(value); err != nil {
			return badInput("%s: %w", source, err)
		}
	}
	return nil
}

// isSet is false for a setting left blank, which a Claude Desktop bundle passes
// as nothing or as its own placeholder.
func isSet(value string) bool {
	value = strings.TrimSpace(value)
	return value != "" && (!strings.HasPrefix(value, "${user_config.") || !strings.HasSuffix(value, "}"))
}

// answerInfo prints the help or the version, if either was asked for.
func answerInfo(w io.Writer, flags []given, program string, help func(io.Writer)) bool {
	for _, flag := range flags {
		switch flag.name {
		case "help":
			help(w)
			return true
		case "version":
			fmt.Fprintln(w, program, version.Number)
			return true
		}
	}
	return false
}

func printOptions(w io.Writer, indent string, options []option) {
	for _, o := range options {
		heading := strings.TrimSpace("--" + o.name + " " + o.value)
		if o.env != "" {
			heading += "  (" + o.env + ")"
		}
		help := o.help
		if o.fallback != "" {
			help += " Default: " + o.fallback
		}
		fmt.Fprintf(w, "%s%s\n%[1]s    %[3]s\n", indent, heading, help)
	}
}

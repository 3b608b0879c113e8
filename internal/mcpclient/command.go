package mcpclient

import (
	"errors"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
)

// SplitCommand splits a command line into words as a shell would, minding
// quotes. Nothing is expanded, and no shell is run.
func SplitCommand(line string) ([]string, error) {
	parser := &shellwords.Parser{}
	words, err := parser.Parse(line)
	switch {
	case err != nil:
		return nil, errors.New("the command has an unclosed quote, a bare bracket or a final backslash; put such an argument in quotes")
	case parser.Position >= 0:
		return nil, errors.New("the command has one of ; & | < >, but no shell is run; put the argument in quotes, or use sh -c '…'")
	case len(words) == 0 || words[0] == "":
		return nil, errors.New("the command is empty; name the program that serves MCP on stdio")
	}
	return words, nil
}

// ownToken is for the server named by a URL, and no command's business.
const ownToken = "CWI_AUDIT_TOKEN"

// inherited are the variables that a program needs to start and to find its
// files. They hold no credentials.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	// Windows
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// environment returns the variables for t's command, given our own.
func environment(own []string, t Target) []string {
	env := []string{} // To exec.Cmd, nil means all of them.
	for _, variable := range own {
		name, _, _ := strings.Cut(variable, "=")
		if name = strings.ToUpper(name); name != ownToken && (t.InheritEnv || slices.Contains(inherited, name)) {
			env = append(env, variable)
		}
	}
	return append(env, t.Env...)
}

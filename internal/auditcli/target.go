package auditcli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/audit"
	"github.com/cwi-mcp/cwi-mcp/internal/auditreport"
	"github.com/cwi-mcp/cwi-mcp/internal/command"
	"github.com/cwi-mcp/cwi-mcp/internal/homepath"
	"github.com/cwi-mcp/cwi-mcp/internal/mcpclient"
	"github.com/cwi-mcp/cwi-mcp/internal/redact"
	"github.com/cwi-mcp/cwi-mcp/internal/serverlist"
	"github.com/cwi-mcp/cwi-mcp/internal/toollist"
)

func isURL(operand string) bool {
	scheme, _, found := strings.Cut(operand, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func looksLikeTarget(operand string) bool { return strings.ContainsAny(operand, `./\: `) }

// read works out what kind of target the operands are, and audits it.
func (s *scan) read(ctx context.Context, operands []string) (*auditreport.Run, error) {
	target, file, err := resolve(operands, slices.Contains(s.Args, "--"))
	switch {
	case err != nil:
		return nil, command.BadInput("%w", err)
	case file != "":
		return s.readFile(ctx, file)
	}
	target.Token, target.InheritEnv = s.token, true
	s.secrets[""] = secretsOf(target)
	report, _ := audit.Scan(ctx, target, s.auditOptions("")) // The report holds the error.
	server := &auditreport.Server{Report: report}
	s.addOutsideViews(ctx, server, target)
	return &auditreport.Run{Servers: []*auditreport.Server{server}}, nil
}

func secretsOf(t audit.Target) redact.Secrets {
	return redact.Known(redact.Sources{URL: t.URL, Token: t.Token, Header: t.Header, Command: t.Command, Env: t.Env})
}

// resolve returns the server or the file that operands name. afterDashes means
// that they followed --.
func resolve(operands []string, afterDashes bool) (target audit.Target, file string, err error) {
	first := operands[0]
	path, _ := homepath.Expand(first)
	data := first == "-" || isData(path)
	switch {
	case len(operands) > 1 && (isURL(first) || data && !afterDashes):
		return target, "", errors.New("give one target; to scan several servers, list them in a client's config")
	case isURL(first):
		return audit.Target{URL: first}, "", nil
	case len(operands) > 1:
		return audit.Target{Command: operands}, "", nil
	case data:
		return target, path, nil
	}
	if _, err := exec.LookPath(path); err == nil {
		return audit.Target{Command: []string{path}}, "", nil
	}
	words, err := mcpclient.SplitCommand(first)
	if err == nil && len(words) > 1 {
		return audit.Target{Command: words}, "", nil
	}
	if err == nil {
		err = errors.New("the target is not a file, a program on the PATH, or a URL that starts with http:// or https://")
	}
	return target, "", err
}

// isData reports whether a path is to be read, not run. Some file systems mark
// every file as a program, so the name and the first bytes decide first.
func isData(path string) bool {
	named := slices.Contains([]string{".json", ".jsonc", ".toml"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	if err != nil {
		return named && !strings.Contains(path, " ") // It will be reported as missing.
	}
	if _, err := exec.LookPath(path); err != nil || named || !info.Mode().IsRegular() {
		return err != nil || !info.IsDir()
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	start = bytes.TrimLeft(start, "\x00\xef\xbb\xbf\xfe\xff \t\r\n")
	return len(start) > 0 && (start[0] == '{' || start[0] == '[')
}

func (s *scan) readFile(ctx context.Context, path string) (*auditreport.Run, error) {
	data, err := toollist.Load(path, s.Stdin)
	if err != nil {
		return nil, command.BadInput("%w", err)
	}
	report, err := audit.ScoreList(data, s.auditOptions(""))
	switch servers, configErr := serverlist.Parse(data, serverlist.Policy{Run: s.runCommands, Getenv: s.Getenv}); {
	case errors.Is(configErr, serverlist.ErrNotAConfig):
	case err == nil || len(report.Definitions) > 0:
		return nil, command.BadInput("%s holds both a list of tools and a client's servers; put them in two files", path)
	case configErr != nil:
		return nil, command.BadInput("%s: %w", path, configErr)
	default:
		return s.readConfig(ctx, path, data, servers)
	}
	report.URL = path
	server := &auditreport.Server{Report: report}
	s.addOutsideViews(ctx, server, audit.Target{})
	run := &auditreport.Run{Servers: []*auditreport.Server{server}, File: strings.TrimPrefix(path, "-"), Lines: map[string]int{}}
	line, rest := 1, data
	for _, definition := range report.Definitions {
		before, after, _ := bytes.Cut(rest, definition)
		line += bytes.Count(before, []byte("\n"))
		run.Lines[toollist.Name(definition)] = line
		line, rest = line+bytes.Count(definition, []byte("\n")), after
	}
	return run, nil
}

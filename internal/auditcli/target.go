package auditcli

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/audit"
	"github.com/cwi-mcp/cwi-mcp/internal/auditcli/operand"
	"github.com/cwi-mcp/cwi-mcp/internal/auditreport"
	"github.com/cwi-mcp/cwi-mcp/internal/command"
	"github.com/cwi-mcp/cwi-mcp/internal/serverlist"
	"github.com/cwi-mcp/cwi-mcp/internal/toollist"
)

func looksLikeTarget(word string) bool { return strings.ContainsAny(word, `./\: `) }

// read works out what kind of target the operands are, and audits it.
func (s *scan) read(ctx context.Context, operands []string) (*auditreport.Run, error) {
	target, file, err := operand.Resolve(operands, slices.Contains(s.Args, "--"))
	switch {
	case err != nil:
		return nil, command.BadInput("%w", err)
	case file != "":
		return s.readFile(ctx, file)
	}
	target.Token, target.InheritEnv = s.token, true
	s.secrets[""] = operand.Secrets(target)
	report, _ := audit.Scan(ctx, target, s.auditOptions("")) // The report holds the error.
	server := &auditreport.Server{Report: report}
	s.addOutsideViews(ctx, server, target)
	return &auditreport.Run{Servers: []*auditreport.Server{server}}, nil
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

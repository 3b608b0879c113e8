package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/internal/plain"
	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
	"github.com/cwi-mcp/cwi-mcp/internal/rpc"
	"github.com/cwi-mcp/cwi-mcp/internal/textfile"
	"github.com/cwi-mcp/cwi-mcp/server"
)

func (s *session) call(ctx context.Context, operands []string) error {
	arguments := []byte("{}")
	if len(operands) == 2 {
		arguments = []byte(operands[1])
		if name, isFile := strings.CutPrefix(operands[1], "@"); isFile || name == "-" {
			var err error
			if arguments, err = s.readText(name); err != nil {
				return err
			}
		}
		if err := rawjson.Check(arguments); err != nil {
			return badInput(`the arguments are not JSON (%w); give one object, quoted for your shell, like '{"state":"assigned"}', or @FILE`, err)
		}
	}
	return s.runTool(ctx, operands[0], arguments)
}

func (s *session) verdict(ctx context.Context, operands []string) error {
	input, err := s.readText(operands[0])
	if err != nil {
		return err
	}
	// As a string, so that the engine reports a fault by the file's own lines.
	var arguments rawjson.Object
	arguments.String("input", string(input))
	return s.runTool(ctx, "trust_verdict", arguments.JSON())
}

func (s *session) verify(ctx context.Context, operands []string) error {
	var arguments rawjson.Object
	if name := operands[0]; strings.HasSuffix(name, ".json") {
		arguments.String("file", name)
	} else {
		document, err := s.readText(name)
		if err != nil {
			return err
		}
		arguments.String("ledger", string(document))
	}
	arguments.String("expected_head", s.expectedHead)
	arguments.Int("min_entries", s.minEntries)
	return s.runTool(ctx, "needledrop_verify", arguments.JSON())
}

// readText returns a file, or standard input for "-", as UTF-8.
func (s *session) readText(name string) ([]byte, error) {
	source := s.Stdin
	if name == "-" {
		name = "standard input"
	} else {
		if absolute, err := filepath.Abs(name); err == nil {
			name = absolute
		}
		file, err := os.Open(name)
		if err != nil {
			return nil, cannotRead(name, err)
		}
		defer file.Close()
		source = file
	}
	data, err := textfile.ReadAll(source, rpc.MaxMessage)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, cannotRead(name, err)
	}
	return data, nil
}

func cannotRead(name string, err error) error {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return badInput("cannot read %s: %w", name, err)
}

// An answer is the result of tools/call.
type answer struct {
	Content           []struct{ Text string }
	StructuredContent json.RawMessage
	IsError           bool
}

// ask calls a tool through the same door as any client, so that every door
// gives the same answer.
func (s *session) ask(ctx context.Context, name string, arguments []byte) (answer, error) {
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%s,"arguments":%s}}`,
		rawjson.AppendQuote(nil, name), arguments)
	reply := s.core.Handle(ctx, server.Request{Body: request, Local: true})
	var response struct {
		Result answer
		Error  *struct{ Message string }
	}
	switch err := json.Unmarshal(reply.Body, &response); {
	case err != nil:
		return answer{}, fmt.Errorf("reading the answer: %w", err)
	case reply.Kind == server.Failed:
		return answer{}, errors.New(response.Error.Message)
	case response.Error != nil:
		return answer{}, badInput("%s", response.Error.Message)
	}
	return response.Result, nil
}

// runTool prints the answer on stdout, and caveats and errors on stderr.
func (s *session) runTool(ctx context.Context, name string, arguments []byte) error {
	result, err := s.ask(ctx, name, arguments)
	if err != nil {
		return err
	}
	remarks := result.Content
	if !result.IsError {
		output := remarks[0].Text
		remarks = remarks[1:]
		if s.structured {
			output, remarks = string(rawjson.AppendIndent(nil, result.StructuredContent, 0)), nil
		}
		if _, err := fmt.Fprintln(s.Stdout, plain.Lines(output)); err != nil {
			return fmt.Errorf("writing the answer: %w", err)
		}
	}
	for _, remark := range remarks {
		fmt.Fprintln(s.Stderr, plain.Lines(remark.Text))
	}
	return &exitError{code: result.exitCode()}
}

func (a answer) exitCode() int {
	if !a.IsError {
		switch {
		case string(rawjson.Member(a.StructuredContent, "ok")) == "false":
			return exitNo
		case string(rawjson.Member(a.StructuredContent, "status")) == `"invalid-input"`:
			return exitBadInput
		}
		return exitOK
	}
	code, _, _ := strings.Cut(strings.TrimPrefix(a.Content[0].Text, "ERROR: "), ":")
	switch code {
	case "task.not_found":
		return exitNo
	case "ledger.unavailable", "ledger.loading", "internal":
		return exitUnavailable
	}
	return exitBadInput
}

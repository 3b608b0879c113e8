package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
	"github.com/cwi-mcp/cwi-mcp/internal/tool"
	"github.com/cwi-mcp/cwi-mcp/ledger"
)

// provenanceSchema describes the members that every ledger answer has.
const provenanceSchema = `
	"ledger": {"type": "string", "description": "The repository read."},
	"ref": {"type": "string"},
	"path": {"type": "string", "description": "Path of state.json in it."},
	"commit": {"type": "string", "description": "The commit this answer was computed from."},
	"blob": {"type": "string", "description": "Git blob id of state.json at that commit."},
	"checked_at": {"type": "string", "description": "Time of the last successful check of the repository."},
	"age_seconds": {"type": "integer", "description": "Seconds since that check."},
	"stale": {"type": "boolean", "description": "True if newer commits may exist; see stale_reason."},
	"stale_reason": {"type": "string"},
	"demo": {"type": "boolean", "description": "True if the data is made up."},` + caveatsSchema

const caveatsSchema = `
	"caveats": {"type": "array", "items": {"type": "string"}, "description": "What the answer rests on and does not show."}`

// ledgerOutput returns the output schema of a ledger tool with these further properties.
func ledgerOutput(properties string) string {
	return `{"type": "object", "properties": {` + properties + `,` + provenanceSchema +
		`}, "required": ["commit", "age_seconds", "stale", "demo", "caveats"]}`
}

const demoNote = "DEMO DATA: this is the made-up ledger built into cwi-mcp; its agents and tasks are not real. Set --ledger (CWI_LEDGER) to read a real one."

// A reading is the ledger as one call sees it.
type reading struct {
	ledger.View
	source string // the repository, as this caller may know it
	kind   string // public, local or demo
}

// ledgerTool declares a tool that answers from the current snapshot. It adds to
// every answer, and to every refusal, where the data came from and how old it is.
func ledgerTool[In any](s *Server, spec tool.Spec, answer func(reading, In) (tool.Result, error)) *tool.Tool {
	spec.OpenWorld = true
	return tool.New(spec, func(ctx context.Context, caller tool.Caller, in In) (tool.Result, error) {
		r, err := s.read(ctx, caller)
		if err != nil {
			return tool.Result{}, err
		}
		members, notes := r.provenance()
		result, err := answer(r, in)
		if refusal := (*tool.Error)(nil); errors.As(err, &refusal) {
			err = refusal.With(notes...)
		}
		result.Structured = append(result.Structured, members)
		result.Notes = append(notes, result.Notes...)
		return result, err
	})
}

func (s *Server) read(ctx context.Context, caller tool.Caller) (reading, error) {
	r := reading{source: s.ledger.Source(), kind: "public"}
	mask := func(text string) string { return text }
	switch {
	case s.demo:
		r.source, r.kind = Demo, Demo
	case r.source == "":
		r.source, r.kind = "a git bundle", "local"
	case filepath.IsAbs(r.source):
		r.kind = "local"
		if !caller.Local { // Strangers are not shown this machine's paths.
			mask = strings.NewReplacer(r.source, "a local repository").Replace
		}
	}
	view, err := s.ledger.Current(ctx)
	if err != nil {
		return r, s.unavailable(err, mask)
	}
	r.View, r.source = view, mask(r.source)
	r.StaleReason = mask(r.StaleReason)
	return r, nil
}

func (s *Server) unavailable(err error, mask func(string) string) *tool.Error {
	code, reason := "ledger.unavailable", err.Error()
	if cause := (*ledger.UnavailableError)(nil); errors.As(err, &cause) {
		reason = cause.Reason
		if cause.Loading {
			code = "ledger.loading"
		}
	}
	refusal := tool.Errorf(code, "%s", mask(reason)).
		With("There is no snapshot of the ledger to answer from. trust_verdict and needledrop_verify do not need one.")
	if s.demo {
		return refusal.With(demoNote)
	}
	return refusal
}

// provenance says what r is, as members of structuredContent and as sentences.
func (r reading) provenance() (members []byte, notes []string) {
	age := max(0, time.Since(r.CheckedAt)).Truncate(time.Second)
	var facts rawjson.Object
	facts.String("ledger", r.source)
	facts.String("ref", r.Ref)
	facts.String("path", r.Path)
	facts.String("commit", r.Commit)
	facts.String("blob", r.Blob)
	facts.String("checked_at", r.CheckedAt.UTC().Format(time.RFC3339))
	facts.Int("age_seconds", int(age.Seconds()))
	facts.Bool("stale", r.Stale)
	if r.Stale {
		facts.String("stale_reason", r.StaleReason)
		notes = append(notes, "STALE: this is the last good snapshot, and the ledger may have moved on. Reason: "+r.StaleReason)
	}
	facts.Bool("demo", r.kind == Demo)
	if r.kind == Demo {
		notes = append(notes, demoNote)
	}
	notes = append(notes, fmt.Sprintf("Read from %s at commit %s of %s; last successful check %v ago.", r.Path, r.Commit, r.source, age))
	if odd := r.Oddities(); len(odd) > 0 {
		notes = append(notes, "The ledger has odd records, served as written. The first: "+odd[0])
	}
	return facts.Members(), notes
}

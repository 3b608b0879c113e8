// Package cli is the command line of cwi-mcp and cwi-mcp-http: their settings,
// commands, help and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/cwi-mcp/cwi-mcp/internal/plain"
)

// Exit codes. Scripts depend on them.
const (
	exitOK          = 0
	exitNo          = 1 // the answer is no: a broken chain, an audit finding, no such task
	exitBadInput    = 2 // the command line, a setting or the input is wrong
	exitUnavailable = 3 // no answer could be had
)

// softMemoryLimit makes the collector work harder before history work outgrows a
// 512 MB host. It refuses nothing.
const softMemoryLimit = 200 << 20

// heapFloor is how much may be allocated between collections, however little is
// live. With a ledger of a megabyte or two, the collector would otherwise run
// every few hundred requests.
const heapFloor = 12 << 20

// A Process is what a program is given by the system.
type Process struct {
	Args           []string // without the program's name
	Getenv         func(string) string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A Program is one of the two binaries.
type Program struct {
	name string
	run  func(context.Context, Process) error
}

// The two programs.
var (
	Stdio = Program{"cwi-mcp", runCommand}
	HTTP  = Program{"cwi-mcp-http", runHTTP}
)

// Main runs a program as this process and returns its exit code. The first
// SIGINT or SIGTERM asks it to stop; a second one ends it at once.
func Main(program Program) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A closed stdout should fail the write, so that clean-up runs.
	signal.Ignore(syscall.SIGPIPE)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		// The collector counts this as live. It is never touched, so it takes no memory itself.
		defer runtime.KeepAlive(make([]byte, heapFloor))
	}
	return program.Run(ctx, Process{os.Args[1:], os.Getenv, os.Stdin, os.Stdout, os.Stderr})
}

// Run runs the program and returns its exit code.
func (program Program) Run(ctx context.Context, p Process) int {
	err := program.run(ctx, p)
	if err == nil {
		return exitOK
	}
	exit := &exitError{code: exitUnavailable, cause: err}
	errors.As(err, &exit)
	if exit.cause != nil {
		fmt.Fprintf(p.Stderr, "%s: %s\n", program.name, plain.Line(exit.cause.Error()))
	}
	return exit.code
}

// An exitError ends a program with a code. A nil cause means that all there is
// to say has been printed.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit code %d: %v", e.code, e.cause) }

func badInput(format string, args ...any) error {
	return &exitError{exitBadInput, fmt.Errorf(format, args...)}
}

// Package testenv finds what tests need from outside the module: the reference
// data kept beside the checkout, and programs. A test that lacks one is skipped
// with a message that starts "MISSING", which .ci/run treats as a failure.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root returns the folder that holds the project's go.mod.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			tb.Fatal("the working directory is not inside the project")
		}
		dir = parent
	}
}

// FindShared returns the path of a slash-separated name under ../shared, and
// whether it exists.
func FindShared(tb testing.TB, name string) (string, bool) {
	tb.Helper()
	path := filepath.Join(Root(tb), "..", "shared", filepath.FromSlash(name))
	_, err := os.Stat(path)
	return path, err == nil
}

// Shared is [FindShared] for a test that cannot run without the data.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	path, ok := FindShared(tb, name)
	if !ok {
		tb.Skipf("MISSING shared data: ../shared/%s is absent", name)
	}
	return path
}

// Program returns the path of a program on PATH, or skips the test.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		tb.Skipf("MISSING program: %s is not on PATH", name)
	}
	return path
}

package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestALinkAndItsTargetsPermissionsSurvive(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := errors.Join(Write(target, []byte("old"), 0o600), os.Symlink(target, link), Write(link, []byte("new"), 0o644)); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(target)
	info, _ := os.Stat(target)
	if entries, _ := os.ReadDir(dir); string(text) != "new" || info.Mode().Perm() != 0o600 || len(entries) != 2 {
		t.Errorf("%q, %v, %v", text, info.Mode(), entries)
	}
}

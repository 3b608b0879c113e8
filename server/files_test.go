package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cwi-mcp/cwi-mcp/ledger"
	vendordata "github.com/cwi-mcp/cwi-mcp/vendor-data"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheExampleSaysThatItIsOne(t *testing.T) {
	s := demo(t)
	for _, arguments := range []string{`{}`, `{"file":"` + exampleName + `"}`, `{"file":"vendor/needledrop/example-ledger.json"}`} {
		r := callAs(t, s, false, "needledrop_verify", arguments)
		wantJSON(t, r.text(), `{"file":"`+exampleName+`","ok":true,"messages":["chain intact"]}`)
		wantAll(t, r.notes(), "EXAMPLE", "Not proved", "expected_head")
	}
}

func TestALocalCallerReadsAnyJSONFile(t *testing.T) {
	s, dir := demo(t), t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	must(t, os.WriteFile("mine.json", vendordata.ExampleLedger(), 0o600))
	must(t, os.WriteFile("other.json", []byte(`{"a":1}`), 0o600))
	must(t, os.Mkdir("folder.json", 0o700))
	must(t, os.WriteFile("huge.json", nil, 0o600))
	must(t, os.Truncate("huge.json", maxFile+1))
	verify := func(name string) result { return call(t, s, "needledrop_verify", `{"file":`+quote(name)+`}`) }

	for _, name := range []string{"mine.json", "~/mine.json"} {
		wantJSON(t, verify(name).text(), `{"file":`+quote(filepath.Join(dir, "mine.json"))+`,"ok":true,"messages":["chain intact"]}`)
	}
	wantAll(t, verify("other.json").text(), `"ok": false`, "load failed: ")
	wantError(t, verify("gone.json"), "ERROR: needledrop.not_found: ledger file not found: "+filepath.Join(dir, "gone.json"))
	wantError(t, verify("mine.JSON"), "ERROR: needledrop.bad_file: file must be a .json ledger")
	wantError(t, verify("folder.json"), "ERROR: needledrop.bad_file: ", "not a file")
	wantError(t, verify("huge.json"), "ERROR: needledrop.bad_file: ", "limit")
}

func TestAStrangerStaysInsideTheSharedFolder(t *testing.T) {
	outside := t.TempDir()
	shared := filepath.Join(outside, "shared")
	must(t, os.Mkdir(shared, 0o700))
	must(t, os.WriteFile(filepath.Join(shared, "in.json"), vendordata.ExampleLedger(), 0o600))
	must(t, os.WriteFile(filepath.Join(outside, "out.json"), vendordata.ExampleLedger(), 0o600))
	must(t, os.Symlink("in.json", filepath.Join(shared, "alias.json")))
	must(t, os.Symlink("../out.json", filepath.Join(shared, "link.json")))
	must(t, os.Symlink(outside, filepath.Join(shared, "up")))
	s := open(t, Options{Ledger: ledger.Config{Source: Demo}, FilesDir: shared})
	verify := func(s *Server, name string) result {
		return callAs(t, s, false, "needledrop_verify", `{"file":`+quote(name)+`}`)
	}

	for name, shown := range map[string]string{"in.json": "in.json", "alias.json": "alias.json", filepath.Join(shared, "in.json"): "in.json"} {
		wantJSON(t, verify(s, name).text(), `{"file":"`+shown+`","ok":true,"messages":["chain intact"]}`)
	}
	wantError(t, verify(s, "gone.json"), "ERROR: needledrop.not_found: ledger file not found: gone.json")
	wantError(t, verify(demo(t), filepath.Join(shared, "in.json")), "ERROR: needledrop.bad_file: ", "--files-dir")
	for _, name := range []string{"../out.json", "link.json", "up/out.json", filepath.Join(outside, "out.json"), shared + "/../out.json"} {
		r := verify(s, name)
		wantError(t, r, "ERROR: needledrop.bad_file: ")
		absent := verify(s, strings.Replace(name, "out.json", "nil.json", 1))
		if strings.Contains(r.text(), outside) || strings.Replace(absent.text(), "nil.json", "out.json", 1) != r.text() {
			t.Errorf("%s tells of the outside: %q against %q", name, r.text(), absent.text())
		}
	}
}

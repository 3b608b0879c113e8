package pins

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"
)

func pin(definition string) func(*Set) bool {
	return func(s *Set) bool {
		s.Pin(NewTool([]byte(definition)))
		return true
	}
}

func TestWritersShareAFileAndLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "pins.json")
	reader, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	const form = `{"name":"t%d","n":1e400,"n":1.0,"s":"\ud800"}`
	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			f, err := Open(path)
			if err == nil {
				err = f.Update(pin(fmt.Sprintf(form, i)))
			}
			if _, readErr := reader.Current(); err != nil || readErr != nil {
				t.Error(err, readErr)
			}
		})
	}
	writers.Wait()
	set, err := reader.Current()
	if err != nil || len(set.Pinned) != 12 || string(set.Pinned["t3"].Definition) != fmt.Sprintf(form, 3) {
		t.Fatal(set, err)
	}
}

func TestAFileThatCannotBeReadIsNeverWritten(t *testing.T) {
	for text, want := range map[string]string{
		``:                             "damaged",
		`{"format":1,"complete":true,`: "damaged",
		`{"tools":[]}`:                 `no "format"`,
		`{"format":2,"other":{}}`:      "newer release",
		`{"format":1,"complete":true,"tools":{},"pending":[]}`:                          "not an array",
		`{"format":1,"complete":true,"tools":[{"name":"a"},{"name":"a"}],"pending":[]}`: "no name of its own",
		`{"format":1,"complete":true,"tools":[{"name":"a"}],"tools":[],"pending":[]}`:   "repeats",
	} {
		path := filepath.Join(t.TempDir(), "pins.json")
		running, _ := Open(path)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, opening := Open(path)
		_, reading := running.Current()
		for _, err := range []error{opening, reading, running.Update(pin(`{"name":"x"}`))} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", text, err)
			}
		}
		if after, _ := os.ReadFile(path); string(after) != text {
			t.Errorf("%s became %s", text, after)
		}
	}
}

func TestAFileAsAnEditorSavesIt(t *testing.T) {
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff{\"format\": 1,\r\n\"complete\": true, \"pending\": [], \"tools\": [\r\n{ \"name\": \"é\" }]}\r\n\r\n")) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	set, err := decode(wide)
	if err != nil || set.Pinned["é"].Fingerprint != NewTool([]byte(`{"name":"é"}`)).Fingerprint {
		t.Fatal(set, err)
	}
}

func TestAFileHasALimit(t *testing.T) {
	set := newSet()
	for i := range maxTools + 1 {
		set.Pin(NewTool(fmt.Appendf(nil, `{"name":"%d"}`, i)))
	}
	if _, err := set.encode(); err == nil {
		t.Error("it was saved")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"format":1,"complete":false,"tools":[{"name":"a"}],"pending":[{"name":"a","x":[ ]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := decode(data)
		if err != nil {
			return
		}
		saved, _ := set.encode()
		again, err := decode(saved)
		if err != nil || len(again.Pending) != len(set.Pending) {
			t.Fatalf("%s: %v", saved, err)
		}
		for name, tool := range set.Pinned {
			if again.Pinned[name].Fingerprint != tool.Fingerprint {
				t.Fatalf("%s changed", name)
			}
		}
	})
}

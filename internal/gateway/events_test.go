package gateway

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tmaxmax/go-sse"
)

// checkEvents holds the reader to losing no byte, and the parser to finding the
// data that another implementation finds, however the stream is cut.
func checkEvents(t *testing.T, stream string) {
	for _, limit := range []int{8, 1 << 20} {
		for _, in := range []*bufio.Reader{bufio.NewReader(strings.NewReader(stream)), bufio.NewReader(iotest.OneByteReader(strings.NewReader(stream)))} {
			var joined []byte
			var found []string
			for r := (eventReader{in: in, limit: limit}); ; {
				e, err := r.next()
				joined = append(joined, e.raw...)
				f := parseEvent(e.raw)
				if len(f.data) > 0 {
					found = append(found, string(f.data))
				}
				if plain := f.encode(f.data); parseEvent(plain).irregular || bytes.Count(plain, []byte("\n\n")) > 1 {
					t.Fatalf("%q became %q", e.raw, plain)
				}
				if err != nil {
					break
				}
			}
			if string(joined) != stream {
				t.Fatalf("%q came out as %q", stream, joined)
			}
			if limit == 8 || strings.Contains(stream, "\ufeff") {
				continue
			}
			for e, err := range sse.Read(strings.NewReader(stream), nil) {
				if err != nil || e.Data == "" {
					continue
				}
				if len(found) == 0 || found[0] != e.Data {
					t.Fatalf("%q holds %q, but the gateway read %q", stream, e.Data, found)
				}
				found = found[1:]
			}
		}
	}
}

func TestEventsAreReadAsTheStandardSays(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	parts := []string{"data: ", "data:", "data", "id: 1", ":", "\n", "\n", "\r", "\r\n", "{}", " ", "\u2028", `"`}
	for range 5000 {
		var stream strings.Builder
		for range random.IntN(20) {
			stream.WriteString(parts[random.IntN(len(parts))])
		}
		checkEvents(t, stream.String())
	}
}

func TestAMessageWithinAMessageIsNotLeftOnItsOwnLine(t *testing.T) {
	f := parseEvent([]byte("data: {\"method\":\"m\",\"params\":\ndata: {\"id\":1}\ndata: }\n\n"))
	if got := string(f.encode(f.data)); !f.irregular || got != "data: {\"method\":\"m\",\"params\":{\"id\":1}}\n\n" {
		t.Error(got)
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(": c\r\nid: 1\rdata: {\ndata:}\r\revent: endpoint\ndata: \"\u2028data\"\n\n")
	f.Fuzz(checkEvents)
}

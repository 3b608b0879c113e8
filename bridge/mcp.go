package bridge

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cwi-mcp/cwi-mcp/internal/httplimit"
	"github.com/cwi-mcp/cwi-mcp/internal/rpc"
	"github.com/cwi-mcp/cwi-mcp/server"
)

// maxBody is the largest request body, in bytes.
const maxBody = 1_000_000

var statusOf = map[server.Kind]int{
	server.Answered: http.StatusOK,
	server.Refused:  http.StatusBadRequest,
	server.Unknown:  http.StatusNotFound,
	server.Failed:   http.StatusInternalServerError,
	server.Busy:     http.StatusServiceUnavailable,
}

// serveMCP ignores Content-Type (curl -d sends a form's) and Mcp-Session-Id
// (clients keep sending an old one after a redeploy).
func (b *Bridge) serveMCP(w http.ResponseWriter, r *http.Request) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		b.refuse(w, http.StatusUnsupportedMediaType, "a compressed body is not accepted; send the JSON as it is, with no Content-Encoding")
		return
	}
	held := pass{lanes: b.lanes}
	defer held.release()
	// No lane is held while a client sends or reads, however slowly.
	body, err := httplimit.ReadBody(w, r, maxBody, held.reserve)
	lane := b.lanes.quick
	if len(body) > httplimit.SmallBody {
		lane = b.lanes.large
	}
	switch {
	case errors.Is(err, httplimit.ErrTooLarge):
		b.refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is too large: the limit is %d bytes; send less, or run cwi-mcp on your own machine", maxBody))
		return
	case errors.Is(err, httplimit.ErrNoRoom), err == nil && !held.enter(r.Context(), lane):
		b.refuse(w, http.StatusServiceUnavailable, rpc.BusyMessage)
		return
	case err != nil:
		b.refuse(w, http.StatusBadRequest, "the body did not arrive whole and in time; send the request again")
		return
	}

	began := time.Now()
	reply := b.core.Handle(r.Context(), server.Request{Body: body, Toolsets: toolsetsOf(r), AdmitSlow: held.slowDown, Headers: &server.Headers{
		ProtocolVersion: single(r.Header, "Mcp-Protocol-Version"),
		Method:          single(r.Header, "Mcp-Method"),
		Name:            single(r.Header, "Mcp-Name"),
	}})
	held.leave()
	b.meter.message(reply, began)
	if len(reply.Body) > smallReply && !held.reserve(int64(len(reply.Body))) {
		b.refuse(w, http.StatusServiceUnavailable, rpc.BusyMessage)
		return
	}
	writeReply(w, r, reply)
	rpc.Recycle(reply.Body)
}

func writeReply(w http.ResponseWriter, r *http.Request, reply server.Reply) {
	switch {
	case reply.Kind == server.Silent:
		w.WriteHeader(http.StatusAccepted)
	case reply.Kind == server.Answered && wantsStream(r, len(reply.Notifications) > 0):
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-cache")
		for _, message := range append(reply.Notifications, reply.Body) {
			fmt.Fprintf(w, "data: %s\n\n", message)
		}
	default:
		if reply.Kind == server.Busy {
			w.Header().Set("Retry-After", "1")
		}
		writeJoined(w, r, statusOf[reply.Kind], reply.Body)
	}
}

// toolsetsOf reads ?toolsets=, the one setting that a connector's user has.
func toolsetsOf(r *http.Request) []string {
	if r.URL.RawQuery == "" {
		return nil
	}
	return strings.FieldsFunc(strings.Join(r.URL.Query()["toolsets"], ","), func(c rune) bool { return c == ',' || c == ' ' })
}

// single returns a header's value. Copies that differ are joined, so that they
// match nothing.
func single(header http.Header, name string) string {
	if values := header[name]; len(values) == 1 {
		return values[0]
	}
	return strings.Join(slices.Compact(slices.Clone(header[name])), ", ")
}

func accepts(r *http.Request, mediaType string) bool {
	return slices.ContainsFunc(r.Header["Accept"], func(value string) bool { return strings.Contains(strings.ToLower(value), mediaType) })
}

// wantsStream prefers plain JSON, unless the client takes only a stream or
// there are several messages to send.
func wantsStream(r *http.Request, several bool) bool {
	return accepts(r, "text/event-stream") && (several || !accepts(r, "application/json"))
}

func wantsJSON(r *http.Request) bool {
	return accepts(r, "application/json") && !accepts(r, "text/html")
}

var jsonType = []string{"application/json"}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header()["Content-Type"] = jsonType
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has gone needs no answer.
}

// refuse turns a request away without reading its message, so the id is null.
func (b *Bridge) refuse(w http.ResponseWriter, status int, message string) {
	b.meter.refusal(status)
	b.log.Debug("refused", "status", status)
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, status, (&rpc.Error{Code: rpc.CodeTransport, Message: message}).Reply(nil).Body)
}

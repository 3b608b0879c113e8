package bridge

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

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
}

// serveMCP ignores Content-Type (curl -d sends a form's) and Mcp-Session-Id
// (clients keep sending an old one after a redeploy).
func (b *Bridge) serveMCP(w http.ResponseWriter, r *http.Request) {
	body, err := httplimit.ReadBody(w, r, maxBody)
	switch {
	case errors.Is(err, httplimit.ErrTooLarge):
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is too large: the limit is %d bytes; send less, or run cwi-mcp on your own machine", maxBody))
		return
	case err != nil:
		refuse(w, http.StatusBadRequest, "the body did not arrive whole and in time; send the request again")
		return
	}
	reply := b.core.Handle(r.Context(), server.Request{Body: body, Headers: &server.Headers{
		ProtocolVersion: single(r.Header, "Mcp-Protocol-Version"),
		Method:          single(r.Header, "Mcp-Method"),
		Name:            single(r.Header, "Mcp-Name"),
	}})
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
		writeJSON(w, statusOf[reply.Kind], reply.Body)
	}
}

// single returns a header's value. Copies that differ are joined, so that they
// match nothing.
func single(header http.Header, name string) string {
	return strings.Join(slices.Compact(slices.Clone(header[name])), ", ")
}

// wantsStream prefers plain JSON, unless the client takes only a stream or
// there are several messages to send.
func wantsStream(r *http.Request, several bool) bool {
	accept := strings.ToLower(strings.Join(r.Header["Accept"], ","))
	return strings.Contains(accept, "text/event-stream") && (several || !strings.Contains(accept, "application/json"))
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has gone needs no answer.
}

// refuse turns a request away before its message is read, so the id is null.
func refuse(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, (&rpc.Error{Code: rpc.CodeTransport, Message: message}).Reply(nil).Body)
}

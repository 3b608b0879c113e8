package gateway

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/cwi-mcp/cwi-mcp/internal/gateway/policy"
)

// The older HTTP+SSE transport's clients are told to post to this path.
const messagesPath, sessionKey = "/messages", "gateway_session"

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 16<<10) }}

// A stream is an event stream on its way to a client. It has a lock because, in
// the older transport, the answer to a refused POST goes here too.
type stream struct {
	body io.Reader

	mu    sync.Mutex
	w     http.ResponseWriter // nil once its handler has returned
	dirty bool
}

// A session is one connection of the older transport.
type session struct {
	stream   *stream
	endpoint *url.URL
	calls    *policy.Calls
}

// Read flushes before it waits for the backend: no event is held back, and those
// that came together leave together.
func (s *stream) Read(p []byte) (int, error) {
	s.flush()
	return s.body.Read(p)
}

func (s *stream) write(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w != nil && len(data) > 0 {
		_, _ = s.w.Write(data) // A client that has gone cancels the backend's request.
		s.dirty = true
	}
}

func (s *stream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w != nil && s.dirty {
		_ = http.NewResponseController(s.w).Flush() // As in write.
		s.dirty = false
	}
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
}

// relayEvents passes on an event stream whose headers are written. from is the
// URL that it came from.
func (x *exchange) relayEvents(body io.Reader, from *url.URL) {
	s := &stream{body: body, w: x.w, dirty: true}
	defer s.close()
	in := readers.Get().(*bufio.Reader)
	in.Reset(s)
	defer func() { in.Reset(nil); readers.Put(in) }()
	defer func() { x.sessions.Delete(x.sessionID) }()

	events := eventReader{in: in, limit: x.MaxMessage}
	for wasTooLong := false; ; {
		e, readErr := events.next()
		var err error
		out := e.raw
		if !e.tooLong {
			out, err = x.judgeEvent(e.raw, s, from)
		} else if !wasTooLong {
			err = x.Policy.Unchecked(tooLong(x.MaxMessage))
		}
		if wasTooLong = e.tooLong; err != nil {
			// The event may have been the answer. Ending the stream tells a
			// client that would otherwise wait for it.
			if reply := x.request.Fail(policy.CodeBackend, err.Error()); reply != nil {
				s.write(messageEvent(reply))
			}
			return
		}
		s.write(out)
		if errors.Is(readErr, io.EOF) || readErr != nil && x.ctx.Err() != nil {
			return
		} else if readErr != nil {
			x.logFailure(readErr)
			s.flush()
			panic(http.ErrAbortHandler) // The client sees a broken stream, as it would have.
		}
	}
}

func (x *exchange) judgeEvent(raw []byte, s *stream, from *url.URL) ([]byte, error) {
	f := parseEvent(raw)
	if f.endpoint {
		return x.openSession(s, from, string(bytes.TrimSpace(f.data)))
	}
	replacement, err := x.Policy.FromServer(f.data, x.calls)
	switch {
	case err != nil:
		if id := policy.FindID(f.data, f.data); id != nil && x.r.Method == http.MethodGet {
			x.calls.Answer(id)
			return f.encode(policy.Error(id, policy.CodeBackend, err.Error())), nil
		}
		return nil, err
	case replacement != nil:
		return f.encode(replacement), nil
	case f.irregular && x.Policy.Active:
		return f.encode(f.data), nil
	}
	return raw, nil
}

// openSession keeps the backend's endpoint to itself and gives the client one on
// the gateway, so that no message goes round it.
func (x *exchange) openSession(s *stream, from *url.URL, named string) ([]byte, error) {
	endpoint, err := from.Parse(named)
	if err != nil || !sameOrigin(endpoint, x.backend) {
		err = errors.New("the backend named an endpoint that is not on its own origin")
		x.logFailure(err)
		return nil, err
	}
	if x.sessionID == "" {
		x.sessionID = rand.Text()
	}
	endpoint.User = x.backend.User
	x.sessions.Store(x.sessionID, &session{s, endpoint, x.calls})
	return []byte("event: endpoint\ndata: " + messagesPath + "?" + sessionKey + "=" + x.sessionID + "\n\n"), nil
}

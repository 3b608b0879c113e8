package httplimit

import (
	"bytes"
	"errors"
	"io"
	"net/http"
)

// ErrTooLarge is returned by [ReadBody] for a body past its limit.
var ErrTooLarge = errors.New("the body is too large")

// ReadBody reads a body of at most limit bytes, chunked or not. One that is
// declared larger is refused unread.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, ErrTooLarge
	}
	// A declared length is believed only so far: memory follows what arrives.
	const believed = 64 << 10
	if r.ContentLength >= 0 && r.ContentLength <= believed {
		body := make([]byte, r.ContentLength)
		_, err := io.ReadFull(r.Body, body)
		return body, err
	}
	body := bytes.NewBuffer(make([]byte, 0, believed))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		return nil, ErrTooLarge
	}
	return body.Bytes(), err
}

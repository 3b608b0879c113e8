package bridge

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Timeouts. A stop fits in the 30 seconds that Render allows one.
const (
	headerTimeout = 10 * time.Second
	readTimeout   = 20 * time.Second
	writeTimeout  = 60 * time.Second
	idleTimeout   = 120 * time.Second
	stopTimeout   = 25 * time.Second

	maxHeaderBytes = 64 << 10
)

// Serve answers on listener until ctx ends. Then it stops accepting, finishes
// the requests in flight, and returns nil.
func (b *Bridge) Serve(ctx context.Context, listener net.Listener) error {
	service := &http.Server{
		Handler:           b,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
	}
	failed := make(chan error, 1)
	go func() { failed <- service.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := service.Shutdown(grace); err != nil {
		service.Close()
		return fmt.Errorf("requests were still open %v after the stop: %w", stopTimeout, err)
	}
	return nil
}

// Package httplimit holds the limits that a public HTTP service needs: on the
// size of a body and on the rate of a client's requests.
package httplimit

import (
	"container/list"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// MaxClients is how many clients a [Limiter] tracks: about 20 MB of buckets.
const MaxClients = 100_000

// A Limiter gives each client a token bucket that holds a minute's requests and
// refills evenly. Its memory is bounded, and no flood of new addresses resets
// anyone: a bucket is dropped only once it is full again, and while there is no
// room the newcomers share one.
type Limiter struct {
	perMinute, capacity int

	mu       sync.Mutex
	clients  map[netip.Prefix]*list.Element
	byUse    list.List // of *bucket, least recently used last
	overflow *rate.Limiter
}

type bucket struct {
	client netip.Prefix
	tokens *rate.Limiter
}

// NewLimiter allows each client perMinute requests a minute, all usable at once.
func NewLimiter(perMinute int) *Limiter {
	l := &Limiter{perMinute: perMinute, capacity: MaxClients, clients: map[netip.Prefix]*list.Element{}}
	l.overflow = l.newTokens()
	return l
}

func (l *Limiter) newTokens() *rate.Limiter {
	return rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
}

// Allow takes one request from the client's bucket. If it is empty, nothing is
// taken, and retry says when one will pass.
func (l *Limiter) Allow(address netip.Addr, now time.Time) (retry time.Duration, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	tokens := l.tokens(group(address), now)
	if tokens.AllowN(now, 1) {
		return 0, true
	}
	return time.Duration((1 - tokens.TokensAt(now)) / float64(tokens.Limit()) * float64(time.Second)), false
}

func (l *Limiter) tokens(client netip.Prefix, now time.Time) *rate.Limiter {
	if known, ok := l.clients[client]; ok {
		l.byUse.MoveToFront(known)
		return known.Value.(*bucket).tokens
	}
	// Dropping two for each one added lets the table shrink after a flood.
	for range 2 {
		oldest := l.byUse.Back()
		if oldest == nil || oldest.Value.(*bucket).tokens.TokensAt(now) < float64(l.perMinute) {
			break
		}
		delete(l.clients, l.byUse.Remove(oldest).(*bucket).client)
	}
	if len(l.clients) >= l.capacity {
		return l.overflow
	}
	fresh := &bucket{client, l.newTokens()}
	l.clients[client] = l.byUse.PushFront(fresh)
	return fresh.tokens
}

// group returns the addresses that count as one client: an IPv4 address, or an
// IPv6 /64, since one subscriber is given at least that.
func group(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	prefix, _ := address.Prefix(min(address.BitLen(), 64)) // The length is always in range.
	return prefix
}

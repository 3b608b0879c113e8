package logcrawl

import (
	"cmp"
	"fmt"
)

const (
	// A registry that loses over half of its servers, and more than fewLost, is
	// more likely broken than right, until it has said so for shrinkPatience.
	fewLost        = 20
	shrinkPatience = 2 * day
)

// delist marks the servers that a complete listing lacks and no other source has.
// If the listing is in doubt, it says why instead.
func delist(t txn, s source, at position) (delisted int64, doubt, err error) {
	var had, lost, since int64
	err = t.row(`SELECT count(*), count(*) FILTER (WHERE listing < $2), (SELECT shrunk_since FROM crawl_sources WHERE source = $1)
		FROM crawl_listed WHERE source = $1`, s.key, at.listing).Scan(&had, &lost, &since)
	if err != nil {
		return 0, nil, err
	}
	since = cmp.Or(since, t.now)
	if drastic := lost > 0 && at.entries == 0 || !s.local && lost > fewLost && 2*lost > had; drastic && t.now-since < shrinkPatience.Milliseconds() {
		doubt = &listingError{public: fmt.Sprintf("it lacks %d of its %d servers, which is believed only once it has for two days", lost, had)}
		return 0, doubt, t.exec(`UPDATE crawl_sources SET shrunk_since = $2 WHERE source = $1`, s.key, since)
	}
	const gone = `SELECT server_id FROM crawl_listed AS l WHERE source = $1 AND listing < $2
		AND NOT EXISTS (SELECT 1 FROM crawl_listed WHERE server_id = l.server_id AND source <> $1)`
	if lost > 0 {
		err = cmp.Or(
			t.row(`SELECT count(*) FROM (`+gone+`) AS gone`, s.key, at.listing).Scan(&delisted),
			t.exec(`UPDATE servers SET delisted = 1 WHERE id IN (`+gone+`)`, s.key, at.listing),
			t.exec(`DELETE FROM crawl_queue WHERE server_id IN (`+gone+`)`, s.key, at.listing),
			t.exec(`DELETE FROM crawl_listed WHERE source = $1 AND listing < $2`, s.key, at.listing))
	}
	return delisted, nil, cmp.Or(err, t.exec(`UPDATE crawl_sources SET shrunk_since = 0 WHERE source = $1`, s.key))
}

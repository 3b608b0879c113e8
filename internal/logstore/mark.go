package logstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cwi-mcp/cwi-mcp/internal/atomicfile"
	"github.com/cwi-mcp/cwi-mcp/internal/logdb"
	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
	"github.com/cwi-mcp/cwi-mcp/internal/signed"
	"github.com/cwi-mcp/cwi-mcp/internal/toollist"
)

// ErrWouldFork is wrapped by the error for a database that lacks what the key has signed.
var ErrWouldFork = errors.New("going on would fork the log")

// A mark is the largest tree that the key has signed. It is kept beside the key,
// outside the database, so that restoring an old database does not wind it back.
type mark struct {
	Format int    `json:"format"`
	Log    string `json:"log"`
	Size   int64  `json:"treeSize"`
	Root   string `json:"rootHash"`
}

// keepMark checks that the tree, of this size, extends the mark, and then moves
// the mark up to it. The caller holds the append lock.
func (s *Store) keepMark(ctx context.Context, q logdb.Querier, size int64) error {
	var m mark
	text, err := toollist.Load(s.markFile, nil)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case json.Unmarshal(text, &m) != nil || m.Format != 1 || m.Size < 1:
		return fmt.Errorf("%s is damaged, or from a newer cwi-audit; delete it only if you are sure that the database is the latest", s.markFile)
	case m.Log != s.Signer.DID:
		return fmt.Errorf("%s belongs to the log %s, not to this key; put that log's key back, or move the file away", s.markFile, m.Log)
	default:
		if err := s.checkMark(ctx, q, m, size); err != nil {
			return err
		}
	}
	if size == m.Size {
		return nil
	}
	root, err := treeHash(ctx, q, size)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.markFile, append(rawjson.Marshal(mark{1, s.Signer.DID, size, signed.Hex(root)}), '\n'), 0o600)
}

func (s *Store) checkMark(ctx context.Context, q logdb.Querier, m mark, size int64) error {
	const cure = "restore the latest database, or start a new log with a new key and an empty database"
	if size < m.Size {
		return fmt.Errorf("the database has %d entries, but this key has signed %d (see %s), so it is an older copy or another one, and %w; %s",
			size, m.Size, s.markFile, ErrWouldFork, cure)
	}
	root, err := treeHash(ctx, q, m.Size)
	if err == nil && signed.Hex(root) != m.Root {
		err = fmt.Errorf("the database's first %d entries are not those that this key has signed (see %s), and %w; %s", m.Size, s.markFile, ErrWouldFork, cure)
	}
	return err
}

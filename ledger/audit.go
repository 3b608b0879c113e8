package ledger

import (
	"context"
	"errors"
)

// Audit checks the history that leads to head against the ledger's rules.
func (l *Ledger) Audit(_ context.Context, _ *Snapshot, _ string) (*AuditReport, error) {
	return nil, errors.New("the audit is not available yet")
}

package logcli

import (
	"context"
	"encoding/json"

	"github.com/cwi-mcp/cwi-mcp/internal/auditreport"
	"github.com/cwi-mcp/cwi-mcp/internal/command"
	"github.com/cwi-mcp/cwi-mcp/internal/logexport"
)

func exportCommand() command.Command {
	var where place
	var o logexport.Options
	return command.Command{Name: "export-dataset", Operands: "DIR", Least: 1, Most: 1,
		Help: "Write the log's contents to a new folder, with a signed manifest, which is also printed.",
		Options: append(where.options(), baseURL(&o.Source),
			command.Flag("license", "CWI_AUDIT_LOG_LICENSE", "SPDX", "NOASSERTION", "The terms on which you offer the collection.", command.Text(&o.License))),
		Run: func(ctx context.Context, p command.Process, operands []string) error {
			s, err := where.open(ctx, true)
			if err != nil {
				return err
			}
			defer s.Close()
			manifest, err := logexport.Write(ctx, s, operands[0], o)
			if err != nil {
				return err
			}
			return auditreport.WriteJSON(p.Stdout, json.RawMessage(manifest))
		}}
}

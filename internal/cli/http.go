package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/cwi-mcp/cwi-mcp/bridge"
	"github.com/cwi-mcp/cwi-mcp/internal/version"
)

type httpSettings struct {
	settings
	bridge bridge.Options
	bind   string
	port   int
}

func (s *httpSettings) options() []option {
	return append([]option{
		{"port", "PORT", "N", "3000", "The port to listen on; 0 picks a free one.", number(&s.port, 0, math.MaxUint16)},
		{"bind", "BIND", "ADDRESS", "0.0.0.0", "The address to listen on.", text(&s.bind)},
		{"rate", "CWI_RATE", "N", "60", "Requests a minute for each client address; 0 for no limit.", number(&s.bridge.Rate, 0, math.MaxInt32)},
		{"allowed-hosts", "CWI_ALLOWED_HOSTS", "LIST", "", "The host names by which this server is reached; * for any.", list(&s.bridge.AllowedHosts)},
		{"allowed-origins", "CWI_ALLOWED_ORIGINS", "LIST", "", "The web origins whose pages may call; * for any.", list(&s.bridge.AllowedOrigins)},
		{"files-dir", "CWI_FILES_DIR", "DIR", "", "The one folder in which needledrop_verify may read files.", path(&s.server.FilesDir)},
	}, s.settings.options("info")...)
}

func runHTTP(ctx context.Context, p Process) error {
	var s httpSettings
	options := s.options()
	flags, operands, err := parseArgs(p.Args, options)
	if err != nil {
		return err
	}
	if answerInfo(p.Stdout, flags, "cwi-mcp-http", func(w io.Writer) {
		fmt.Fprint(w, "Usage: cwi-mcp-http [settings]\n\nServes the read-only cwi-mcp tools at POST /mcp, until SIGINT or SIGTERM.\n\nSettings (a flag wins over its variable):\n")
		printOptions(w, "  ", options)
	}) {
		return nil
	}
	if len(operands) > 0 {
		return badInput("unexpected argument %q: this program takes only flags; see --help", operands[0])
	}
	if err := apply(options, flags, p.Getenv); err != nil {
		return err
	}
	if s.bridge.Rate == 0 {
		s.bridge.Rate = -1
	}

	core, err := s.open(p.Stderr)
	if err != nil {
		return err
	}
	defer core.Close()
	handler, err := bridge.New(core, s.bridge)
	if err != nil {
		return badInput("%w", err)
	}
	host := strings.Trim(s.bind, "[]")
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(s.port)))
	if err != nil {
		return fmt.Errorf("%w; choose another --port (PORT) or --bind (BIND)", err)
	}
	// Scripts written for CumulativeWebInc/cwi-mcp-server wait for this line.
	fmt.Fprintf(p.Stderr, "%s-http v%s listening on %s (POST /mcp)\n", version.ServerName, version.Number,
		net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)))
	return handler.Serve(ctx, listener)
}

package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	const ours = "github.com/cwi-mcp/cwi-mcp/"
	protocol := []string{"github.com/modelcontextprotocol/", ours + "server", ours + "bridge", ours + "internal/rpc", ours + "internal/tool/"}
	pure := append([]string{"net/http", "os/exec", "github.com/go-git/"}, protocol...)
	// The two programs hold no database, no log key and no test helper.
	programs := []string{"testing", ours + "audit", ours + "toollog", ours + "internal/mcpclient", ours + "internal/gittest", "modernc.org/sqlite", "github.com/jackc/"}
	for root, forbidden := range map[string][]string{
		"verdict": pure, "needledrop": pure, "honesty": protocol, "ledger": protocol, "server": {ours + "bridge", ours + "internal/cli"},
		"toollog": pure, "internal/logstore": protocol, "internal/threat": pure, "internal/tooldiff": pure, "internal/toolcost": pure, "cmd/cwi-audit": {"testing", ours + "server"},
		"cmd/cwi-mcp": programs, "cmd/cwi-mcp-http": programs,
	} {
		listed := finish(t, exec.Command("go", "list", "-deps", ours+root+"/..."), "")
		listed.want(t, 0, ours+root, "")
		for dependency := range strings.FieldsSeq(listed.stdout) {
			for _, prefix := range forbidden {
				if strings.HasPrefix(dependency+"/", prefix) {
					t.Errorf("%s imports %s", root, dependency)
				}
			}
		}
	}
}

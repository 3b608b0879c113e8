package server

import (
	"strings"
	"testing"

	"github.com/cwi-mcp/cwi-mcp/ledger"
)

const smallState = `{"version": 12345678901234567890, "updated_at": "2026-01-02T03:04:05.000Z", "9": 1.50, "a.b": "<&>",
  "agents": [
    {"handle": "One", "agent_id": "agent:One", "role": null, "extra": 1},
    {"agent_id": "Two"}, {"agent_id": "agent:Three"}],
  "tasks": [
    {"z": 1.0, "task_id": "tsk_A", "title": "Café", "state": "assigned", "assigned_to": null, "priority": 3},
    "not a task",
    {"task_id": "tsk_B", "state": "failed"}],
  "presence": {"agent:One": {"note": "n", "status": "online", "extra": 1}, "agent:Two": {"status": "away"}}}`

func TestLedgerToolsGiveTheOriginalsShapes(t *testing.T) {
	s, repo := serving(t, smallState)
	commit := strings.TrimSpace(repo.Git("rev-parse", "HEAD"))
	blob := strings.TrimSpace(repo.Git("rev-parse", "HEAD:state.json"))
	for _, c := range [][3]string{
		{"ledger_state_version", `{}`, `{"version":12345678901234567890,"updated_at":"2026-01-02T03:04:05.000Z","sha":"` + commit +
			`","sha_source":"the git commit that this state was read from","read_source":"local","tasks":3,"agents":3}`},
		{"ledger_state_get", `{}`, smallState},
		{"ledger_state_get", `{"fields":["a.b","nope","9"]}`, `{"a.b":"<&>","nope":null,"9":1.50}`},
		{"ledger_agents", `{}`, `[{"agent_id":"agent:One","handle":"One","role":null,"presence":{"status":"online","note":"n"}},
			{"agent_id":"Two","presence":{"status":"away"}},{"agent_id":"agent:Three","presence":null}]`},
		{"ledger_tasks", `{}`, `[{"task_id":"tsk_A","title":"Café","state":"assigned","assigned_to":null,"priority":3},{},{"task_id":"tsk_B","state":"failed"}]`},
		{"ledger_tasks", `{"state":"failed"}`, `[{"task_id":"tsk_B","state":"failed"}]`},
		{"ledger_tasks", `{"state":"verified"}`, `[]`},
		{"ledger_task_get", `{"task_id":"tsk_A"}`, `{"z":1.0,"task_id":"tsk_A","title":"Café","state":"assigned","assigned_to":null,"priority":3}`},
	} {
		r := call(t, s, c[0], c[1])
		// Compared as text, so that key order and number spellings count.
		if got, want := strings.Join(strings.Fields(r.text()), ""), strings.Join(strings.Fields(c[2]), ""); got != want {
			t.Errorf("%s %s\n got %s\nwant %s", c[0], c[1], got, want)
		}
		if facts := r.StructuredContent; facts["commit"] != commit || facts["blob"] != blob || facts["stale"] != false || facts["demo"] != false {
			t.Errorf("%s: %v", c[0], facts)
		}
		wantAll(t, r.notes(), commit, "last successful check", "odd records")
	}
	wantError(t, call(t, s, "ledger_task_get", `{"task_id":"tsk_Q"}`), "ERROR: task.not_found: task not found: tsk_Q", commit)
}

func TestEveryDemoAnswerSaysSo(t *testing.T) {
	s := demo(t)
	for _, name := range []string{"ledger_state_version", "ledger_state_get", "ledger_agents", "ledger_tasks"} {
		r := call(t, s, name, `{}`)
		if wantAll(t, r.notes(), "DEMO"); r.StructuredContent["demo"] != true {
			t.Errorf("%s is not marked as a demo", name)
		}
	}
	wantError(t, call(t, s, "ledger_task_get", `{"task_id":"nope"}`), "ERROR: task.not_found", "DEMO")
}

func TestWithNoSnapshotTheFiveSayWhyAndTheTwoWork(t *testing.T) {
	missing := t.TempDir() + "/nowhere"
	s := open(t, Options{Ledger: ledger.Config{Source: missing}})
	wantError(t, call(t, s, "ledger_tasks", `{}`), "ERROR: ledger.unavailable: ", missing)
	wantAll(t, call(t, s, "needledrop_verify", `{}`).text(), "chain intact")
	wantAll(t, call(t, s, "trust_verdict", `{"input":`+emptyEvidence+`}`).text(), `"status": "insufficient-data"`, `"score": null`)
	if r := callAs(t, s, false, "ledger_tasks", `{}`); !r.IsError || strings.Contains(r.text()+r.notes(), missing) {
		t.Errorf("a stranger was told %q", r.text())
	}
}

func TestAStrangerIsNotShownALocalPath(t *testing.T) {
	s, repo := serving(t, smallState)
	if reply := s.Handle(t.Context(), Request{Body: callRequest("ledger_state_version", `{}`)}); strings.Contains(string(reply.Body), repo.Dir) {
		t.Errorf("%s", reply.Body)
	}
	wantAll(t, call(t, s, "ledger_state_version", `{}`).notes(), repo.Dir)
}

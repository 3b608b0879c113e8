package server

import (
	"fmt"
	"slices"

	"github.com/cwi-mcp/cwi-mcp/internal/plain"
	"github.com/cwi-mcp/cwi-mcp/internal/rawjson"
	"github.com/cwi-mcp/cwi-mcp/internal/tool"
	"github.com/cwi-mcp/cwi-mcp/ledger"
)

const noArguments = `{"type": "object", "properties": {}, "additionalProperties": false}`

// anyValue is the schema of a value that the ledger's writers chose. A bare
// `true` would make some clients drop the tool list.
const anyValue = `"type": ["object", "array", "string", "number", "boolean", "null"]`

func (s *Server) ledgerTools() []*tool.Tool {
	return []*tool.Tool{
		ledgerTool(s, tool.Spec{
			Name:        "ledger_state_version",
			Title:       "Ledger version",
			Description: "Get the task ledger's version, last update, git commit, and counts of tasks and agents. The cheapest way to see whether it changed.",
			Input:       noArguments,
			Output: ledgerOutput(`
				"version": {` + anyValue + `}, "updated_at": {` + anyValue + `},
				"sha": {"type": "string"}, "sha_source": {"type": "string"}, "read_source": {"type": "string"},
				"tasks": {"type": "integer"}, "agents": {"type": "integer"}`),
		}, stateVersion),
		ledgerTool(s, tool.Spec{
			Name:        "ledger_state_get",
			Title:       "Ledger state",
			Description: "Get the ledger's state document, or only some top-level fields. The whole document is large; prefer fields, or the task and agent tools.",
			Input: `{"type": "object", "properties": {
				"fields": {"type": "array", "items": {"type": "string"}, "description": "Top-level keys to return, such as version, agents, tasks, presence. An unknown key gives null."}
			}, "additionalProperties": false}`,
			Output: ledgerOutput(`"state": {"type": "object"}`),
		}, stateGet),
		ledgerTool(s, tool.Spec{
			Name:        "ledger_agents",
			Title:       "Ledger agents",
			Description: "List the team's agents with their role and last presence heartbeat.",
			Input:       noArguments,
			Output:      ledgerOutput(`"agents": {"type": "array", "items": {"type": "object"}}`),
		}, agents),
		ledgerTool(s, tool.Spec{
			Name:        "ledger_tasks",
			Title:       "Ledger tasks",
			Description: "List task summaries (id, type, title, state, assignee, priority, creator, creation time). Use ledger_task_get for a whole task.",
			Input: `{"type": "object", "properties": {
				"state": {"type": "string", "enum": ["created", "assigned", "in_progress", "delivered", "verified", "cancelled", "failed"], "description": "Only tasks in this state."}
			}, "additionalProperties": false}`,
			Output: ledgerOutput(`"tasks": {"type": "array", "items": {"type": "object"}}, "total": {"type": "integer"}`),
		}, tasks),
		ledgerTool(s, tool.Spec{
			Name:        "ledger_task_get",
			Title:       "Ledger task",
			Description: "Get one whole task, with its state history and artifacts.",
			Input: `{"type": "object", "properties": {
				"task_id": {"type": "string", "description": "The task's id (tsk_…), as ledger_tasks gives it."}
			}, "required": ["task_id"], "additionalProperties": false}`,
			Output: ledgerOutput(`"task": {"type": "object"}`),
		}, taskGet),
	}
}

// under returns a result whose payload stands under key in structuredContent.
func under(key string, payload []byte, notes ...string) tool.Result {
	var structured rawjson.Object
	structured.Raw(key, payload)
	return tool.Result{Payload: payload, Structured: [][]byte{structured.Members()}, Notes: notes}
}

func stateVersion(r reading, _ struct{}) (tool.Result, error) {
	var payload rawjson.Object
	for _, key := range []string{"version", "updated_at"} {
		if value, ok := r.Field(key); ok {
			payload.Raw(key, value)
		}
	}
	payload.String("sha", r.Commit)
	payload.String("sha_source", "the git commit that this state was read from")
	payload.String("read_source", r.kind)
	payload.Int("tasks", len(r.Tasks()))
	payload.Int("agents", len(r.Agents()))
	return tool.Result{Payload: payload.JSON(), Structured: [][]byte{payload.Members()}}, nil
}

type stateGetInput struct {
	Fields []string `arg:"fields"`
}

func stateGet(r reading, in stateGetInput) (tool.Result, error) {
	if len(in.Fields) == 0 {
		return under("state", r.JSON()), nil
	}
	var payload rawjson.Object
	var notes []string
	seen := make(map[string]bool, len(in.Fields))
	for _, key := range in.Fields {
		if seen[key] {
			continue
		}
		seen[key] = true
		value, ok := r.Field(key)
		if !ok && notes == nil {
			notes = []string{fmt.Sprintf(`The state has no key "%s", so it is shown as null, as is any other key that is not one of: %s.`,
				plain.Short(key), plain.Short(string(rawjson.Marshal(r.Keys()))))}
		}
		payload.Raw(key, value)
	}
	return under("state", payload.JSON(), notes...), nil
}

func agents(r reading, _ struct{}) (tool.Result, error) {
	return under("agents", rawjson.Array(r.Agents(), func(a *ledger.Agent) []byte { return a.Summary }),
		"Presence is stamped by a scheduled job: \"online\" does not show that an agent is working."), nil
}

type tasksInput struct {
	State string `arg:"state"`
}

func tasks(r reading, in tasksInput) (tool.Result, error) {
	found := slices.DeleteFunc(slices.Clone(r.Tasks()), func(t *ledger.Task) bool { return in.State != "" && t.State != in.State })
	result := under("tasks", rawjson.Array(found, func(t *ledger.Task) []byte { return t.Summary }),
		"Only tasks in the live state are listed; finished ones may have moved to the ledger's archive.")
	result.Structured = append(result.Structured, fmt.Appendf(nil, `"total":%d`, len(found)))
	return result, nil
}

type taskGetInput struct {
	TaskID string `arg:"task_id"`
}

func taskGet(r reading, in taskGetInput) (tool.Result, error) {
	task, ok := r.Task(in.TaskID)
	if !ok {
		return tool.Result{}, tool.Errorf("task.not_found", "task not found: %s", plain.Short(in.TaskID)).
			With("ledger_tasks lists the ids in the live state; a finished task may have moved to the ledger's archive.")
	}
	return under("task", task.JSON), nil
}

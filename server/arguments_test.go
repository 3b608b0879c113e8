package server

import (
	"strings"
	"testing"
)

func TestArgumentsWithOneCertainMeaningAreAccepted(t *testing.T) {
	s := demo(t)
	for _, c := range []struct {
		tool, clean string
		sent        []string
	}{
		{"ledger_tasks", `{}`, []string{`null`, `false`, `0`, `""`, `"{}"`, `"null"`, `{"limit":"null"}`, `{"state":null}`, `{"state":""}`, `{"wait_for_previous":true,"toolCallId":"x"}`}},
		{"ledger_tasks", `{"state":"assigned"}`, []string{`"{\"state\": \"assigned\"}"`}},
		{"ledger_state_get", `{"fields":["version"]}`, []string{`{"fields":"[\"version\"]"}`, `{"fields":["version","version"]}`}},
		{"ledger_state_get", `{}`, []string{`{"fields":[]}`, `{"fields":null}`}},
		{"needledrop_verify", `{"min_entries":99}`, []string{`{"min_entries":"99"}`, `{"min_entries":99.0}`, `{"min_entries":99,"file":"","ledger":null}`}},
		{"trust_verdict", `{"input":` + emptyEvidence + `}`, []string{`{"input":` + quote(emptyEvidence) + `}`, `{"input":` + quote("\ufeff"+emptyEvidence) + `}`}},
	} {
		want := call(t, s, c.tool, c.clean)
		for _, sent := range c.sent {
			if got := call(t, s, c.tool, sent); got.IsError || got.text() != want.text() {
				t.Errorf("%s %s gave %.200s", c.tool, sent, got.text())
			}
		}
	}
}

func TestOtherArgumentsAreRefusedByName(t *testing.T) {
	s := demo(t)
	const notAnObject = "ERROR: verdict.bad_input: input must be a JSON object per the engine schema"
	nested := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for _, c := range [][3]string{
		{"ledger_tasks", `[]`, "ERROR: tool arguments must be an object"},
		{"ledger_tasks", `true`, "ERROR: tool arguments must be an object"},
		{"ledger_tasks", `{"stat":"assigned"}`, `ERROR: args.invalid: unknown argument "stat" (the nearest is "state")`},
		{"ledger_tasks", `{"state":"bogus"}`, "ERROR: args.invalid: state must be one of created, assigned"},
		{"ledger_tasks", `{"state":3}`, "ERROR: args.invalid: state must be a string, got 3"},
		{"ledger_tasks", `{"state":null,"state":"failed"}`, "ERROR: args.invalid: state appears twice"},
		{"ledger_state_get", `{"fields":"ver"}`, "ERROR: args.invalid: fields must be an array of strings"},
		{"ledger_state_get", `{"fields":["a",1]}`, "ERROR: args.invalid: fields[1] must be a string"},
		{"ledger_task_get", `{}`, "ERROR: args.invalid: task_id is missing"},
		{"ledger_task_get", `{"task_id":null}`, "ERROR: args.invalid: task_id is missing"},
		{"ledger_task_get", `{"task_id":"\ud800"}`, "ERROR: args.invalid: task_id holds a lone surrogate"},
		{"ledger_task_get", `{"task_id":"123"}`, "ERROR: task.not_found: task not found: 123"},
		{"needledrop_verify", `{"min_entries":"5x"}`, `ERROR: args.invalid: min_entries must be a whole number, got "5x"`},
		{"needledrop_verify", `{"min_entries":1.5}`, "ERROR: args.invalid: min_entries must be a whole number"},
		{"needledrop_verify", `{"min_entries":-1}`, "ERROR: args.invalid: min_entries must be at least 0"},
		{"needledrop_verify", `{"min_entries":1e400}`, "ERROR: args.invalid: min_entries must be at most 2147483647"},
		{"needledrop_verify", `{"expected_head":"abc"}`, "ERROR: args.invalid: expected_head"},
		{"needledrop_verify", `{"file":"a.json","ledger":{}}`, "ERROR: args.invalid: file and ledger were both given"},
		{"trust_verdict", `{}`, notAnObject},
		{"trust_verdict", `{"input":null}`, notAnObject},
		{"trust_verdict", `{"input":[]}`, notAnObject},
		{"trust_verdict", `{"input":"words"}`, notAnObject},
		{"trust_verdict", `{"input":"{broken"}`, "ERROR: verdict.bad_input: "},
		{"trust_verdict", `{"input":{"a":1,"a":2}}`, "ERROR: verdict.bad_input: "},
		{"trust_verdict", `{"input":{"a":` + nested + `}}`, "ERROR: verdict.bad_input: "},
	} {
		wantError(t, call(t, s, c[0], c[1]), c[2])
	}
}

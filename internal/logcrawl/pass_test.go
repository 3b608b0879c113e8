package logcrawl

import (
	"strings"
	"testing"
	"time"
)

func TestAPassReadsWhatIsDue(t *testing.T) {
	each(t, func(w *world) {
		if s := w.status(); s.Running || s.LastRun != nil || s.Interval != 6*time.Hour {
			w.Errorf("before any pass: %+v", s)
		}
		w.register("a", "b", "c/1", "c/2", "c/3")
		w.once(false)
		w.expect(statuses, "a=ok b=ok c/1=ok c/2=ok c/3=ok")
		w.expect(`SELECT DISTINCT registry || server_version FROM servers`, "urn:awr:mtl:1:registry:registry.test7")
		w.expect(`SELECT max(size) FROM heads`, "15")
		w.expectCount("c.test/robots.txt", 1)
		if s := w.status(); s.Running || s.Due != 0 || !strings.Contains(string(s.LastRun), `"attempted":5,"observed":5,"changes":0,"labels":15}`) {
			w.Errorf("%+v %s", s, s.LastRun)
		}
		w.once(false)
		w.expectCount("list ", 5)
		w.handle("a.test/mcp", w.listing(`{"tools":[{"name":"b"}]}`))
		w.once(true)
		w.expectCount("list ", 10)
		w.pass(6 * time.Hour)
		w.once(false)
		w.expectCount("list ", 15)
		w.expect(`SELECT name FROM servers WHERE changes = 1`, "a")
		w.expect(allSigned, "0")
	})
}

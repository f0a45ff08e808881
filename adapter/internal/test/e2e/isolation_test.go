//go:build e2e

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

func TestIsolation(t *testing.T) {
	t.Parallel()
	w := harness.New(t)

	got := strings.Split(strings.TrimSpace(w.Run("env")), "\n")
	if !slices.Equal(got, w.Env()) {
		t.Errorf("a command's environment is %q, want only %q", got, w.Env())
	}
	if routes := strings.TrimSpace(w.Read("/proc/net/route")); strings.Contains(routes, "\n") {
		t.Errorf("there are routes out of the machine:\n%s", routes)
	}
	if file, err := os.OpenFile(harness.Checkout()+"/go.mod", os.O_WRONLY, 0); err == nil {
		file.Close()
		t.Error("the checkout is writable")
	}
}

// Every claim that nothing is left running rests on this.
func TestWorldSeesAProcessThatLeftItsSessionAndEnvironment(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Run("sh", "-c", "env -i setsid sh -c 'until [ -e stop ]; do sleep 0.1; done' >/dev/null 2>&1 &")
	w.Await("the process to be seen", func() bool {
		return slices.ContainsFunc(w.Processes(), func(p harness.Process) bool { return p.Args[0] == "sleep" })
	})
	w.Write("stop", "")
}

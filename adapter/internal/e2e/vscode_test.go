//go:build e2e

package e2e

import (
	"testing"

	"acpbridge/adapter/internal/e2e/harness"
)

func TestVSCode(t *testing.T) {
	w := editorWorld(t, harness.Claude())
	e := startVSCode(t, w)
	e.snap("restricted")
	e.trust()
	e.snap("trusted")
	e.open(followFile)
	e.goTo(3)
	e.snap("open")
	t.Log(e.text())
	e.seesIn(vscodeStatus, "claude")
	editorFlows(t, w, e)
}

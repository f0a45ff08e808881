//go:build e2e

// Package e2e tests the real program with real agents, hosts and editors. See docs/testing.md.
package e2e

import (
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

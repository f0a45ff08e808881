package adapter_test

import (
	"testing"

	_ "acpbridge/adapter" // The test cache must see a change to the program that is built.
	"acpbridge/adapter/internal/test/testkit"
)

var programs = testkit.NewPrograms()

func TestMain(m *testing.M) {
	defer programs.Remove()
	m.Run()
}

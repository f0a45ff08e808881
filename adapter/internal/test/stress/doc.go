// Package stress holds tests that put the bridge under load and make its peers
// and its machine fail. They need Linux, and take their choices from a seed.
// docs/testing.md has the command for their long form.
package stress

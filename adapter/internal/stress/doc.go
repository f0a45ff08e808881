// Package stress holds tests that put the bridge under load and make its peers
// and its machine fail. They need Linux, and take their choices from a seed.
// The default is a short form; the long one is
//
//	go test -race -timeout 30m ./adapter/internal/stress -long -seed 1
package stress

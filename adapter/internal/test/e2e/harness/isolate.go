//go:build e2e

// Package harness runs the real program with real agents and editors, on Linux, against a scripted model.
//
// Real agents are other people's programs, which read credentials and use the network. So the only way to
// start one here is through a [World], and a World exists only in a test binary that [Main] has isolated.
package harness

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The isolated binary's whole environment: where things are.
const (
	envIsolated  = "ACP_BRIDGE_ISOLATED"
	envPeers     = "ACP_BRIDGE_PEERS"
	envCheckout  = "ACP_BRIDGE_CHECKOUT"
	envArtifacts = "ACP_BRIDGE_ARTIFACTS"
	envGoRoot    = "GOROOT"
)

// Paths inside the isolation. Worlds are not under /tmp, which containment leaves writable.
const (
	worlds     = "/home"
	programs   = "/home/programs"
	testBinary = "/home/e2e.test"
)

// Main is the whole of a TestMain. It builds the program, and runs the test binary again under bubblewrap:
// with an empty environment, no network but loopback, processes of its own that end with it, a private
// /tmp and /home, and everything else read-only or, like the real home directory, out of sight.
// It also builds the given main packages, and puts them on each world's PATH.
func Main(m *testing.M, packages ...string) {
	if os.Getenv(envIsolated) != "" {
		os.Exit(m.Run())
	}
	status, err := runIsolated(packages)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		status = 1
	}
	os.Exit(status)
}

// Peers returns the directory that .ci/peers fills.
func Peers() string { return os.Getenv(envPeers) }

// Built returns the path of a program that [Main] has built.
func Built(name string) string { return filepath.Join(programs, name) }

// Checkout returns the root of the module, which is read-only.
func Checkout() string { return os.Getenv(envCheckout) }

// Artifacts returns a directory for the test's logs and screenshots.
// It outlives the run if $ACP_BRIDGE_ARTIFACTS names a directory.
func Artifacts(tb testing.TB) string {
	tb.Helper()
	dir := filepath.Join(os.Getenv(envArtifacts), tb.Name())
	if err := os.MkdirAll(dir, 0o755); err != nil {
		tb.Fatal(err)
	}
	return dir
}

// checkIsolation does not take the environment's word alone.
func checkIsolation() error {
	if self, err := os.Executable(); err != nil || self != testBinary {
		return errors.New("the tests are not isolated: TestMain must call harness.Main")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the tests are not isolated: the network interface %s is up", i.Name)
		}
	}
	return nil
}

// outside says where the things that the isolation needs are on the real machine.
type outside struct {
	self, cwd, home, peers, checkout, goRoot, artifacts string
}

func runIsolated(packages []string) (status int, err error) {
	o, err := lookAround()
	if err != nil {
		return 0, err
	}
	bwrap := filepath.Join(o.peers, "bin", "bwrap")
	if _, err := os.Stat(bwrap); err != nil {
		return 0, fmt.Errorf("the peers are not installed; run .ci/peers: %w", err)
	}
	scratch, err := os.MkdirTemp("", "acp-bridge-e2e-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if o.artifacts == "" {
		o.artifacts = filepath.Join(scratch, "artifacts")
	}
	for _, dir := range []string{scratch + "/tmp", scratch + programs, o.artifacts} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return 0, err
		}
	}
	if err := build(scratch+programs, packages); err != nil {
		return 0, err
	}

	// Without its log of the files that were read, `go test` caches no result. The log would not
	// show that a result depends on the program's source.
	flags := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(flag string) bool {
		return strings.HasPrefix(flag, "-test.testlogfile=")
	})
	cmd := exec.Command(bwrap, slices.Concat(o.isolation(scratch), []string{testBinary}, flags)...)
	cmd.Env = []string{
		envIsolated + "=1", envPeers + "=" + o.peers, envCheckout + "=" + o.checkout,
		envArtifacts + "=" + o.artifacts, envGoRoot + "=" + o.goRoot, "PATH=" + o.goRoot + "/bin:" + systemPath,
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func lookAround() (o outside, err error) {
	goEnv, err := exec.Command("go", "env", "GOROOT", "GOMOD").Output()
	if err != nil {
		return o, fmt.Errorf("go env: %w", err)
	}
	goRoot, goMod, _ := strings.Cut(strings.TrimSpace(string(goEnv)), "\n")
	self, selfErr := os.Executable()
	home, homeErr := os.UserHomeDir()
	cache, cacheErr := os.UserCacheDir()
	cwd, cwdErr := os.Getwd()
	o = outside{
		self: self, cwd: cwd, home: home, checkout: filepath.Dir(goMod), goRoot: goRoot,
		peers: os.Getenv(envPeers), artifacts: os.Getenv(envArtifacts),
	}
	if o.peers == "" {
		o.peers = filepath.Join(cache, "acp-bridge-peers")
	}
	if o.artifacts != "" && !filepath.IsAbs(o.artifacts) {
		return o, fmt.Errorf("$%s must be an absolute path, not %q", envArtifacts, o.artifacts)
	}
	return o, errors.Join(selfErr, homeErr, cacheErr, cwdErr)
}

// isolation returns bubblewrap's options. A later mount lies over an earlier one.
func (o outside) isolation(scratch string) []string {
	options := []string{
		"--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run",
		"--bind", scratch + "/tmp", "/tmp", "--bind", scratch + worlds, worlds,
		"--tmpfs", o.home,
		"--ro-bind", o.self, testBinary,
	}
	for _, dir := range []string{o.peers, o.checkout, o.goRoot} {
		options = append(options, "--ro-bind", dir, dir)
	}
	return append(options, "--bind", o.artifacts, o.artifacts, "--chdir", o.cwd)
}

func build(dir string, packages []string) error {
	out, err := exec.Command("go", append([]string{"build", "-o", dir + "/", "acpbridge/cmd/..."}, packages...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("building the program: %w\n%s", err, out)
	}
	return nil
}

//go:build e2e && linux

package machines

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// startRig runs a script of rigs/ until the test ends, with an image that has far's agent, login
// and variables. It returns the script's directory, and the id of its process.
func startRig(t *testing.T, script string, far *harness.World, agent harness.Agent) (dir string, pid int) {
	if os.Geteuid() != 0 {
		t.Fatal("containers are made in private namespaces, which needs root")
	}
	dir = t.TempDir()
	rigs := filepath.Join(harness.Checkout(), "adapter/internal/test/machines/rigs")
	root := filepath.Join(dir, "root")
	far.Run(rigs+"/image.sh", root, harness.Built("acp-mcp"), far.Program(agent.Command[0]), far.Program("rg"))
	far.Run("cp", "-a", far.Home+"/.", root+"/root")
	env := []string{"HOME=/root", "PATH=/usr/bin"}
	for _, variable := range far.Env() {
		if !strings.Contains(variable, filepath.Dir(far.Home)) {
			env = append(env, variable)
		}
	}
	check(t, os.WriteFile(dir+"/env", []byte(strings.Join(env, "\n")+"\n"), 0o644))
	check(t, os.Mkdir(dir+"/bin", 0o755))

	log, err := os.Create(dir + "/rig.log")
	check(t, err)
	defer log.Close()
	rig := exec.Command("unshare", "--mount", "--pid", "--ipc", "--fork", "--kill-child", "--mount-proc", filepath.Join(rigs, script), dir, root)
	rig.Env, rig.Stdout, rig.Stderr = []string{"PATH=" + kubernetesBin() + ":/usr/sbin:/usr/bin"}, log, log
	check(t, rig.Start())
	children := fmt.Sprintf("/proc/%d/task/%[1]d/children", rig.Process.Pid)
	ended := make(chan error, 1)
	go func() { ended <- rig.Wait() }()
	t.Cleanup(func() {
		// The end of a namespace's first process is that of all the others, and of their mounts.
		if first, err := os.FindProcess(pid); err != nil || pid == 0 || first.Kill() != nil {
			_ = rig.Process.Kill()
		}
		<-ended
		if t.Failed() {
			tails, _ := exec.Command("sh", "-c", `tail -n 8 "$0"/*.log | cut -c -300`, dir).Output()
			t.Logf("%s", tails)
		}
	})
	far.Await(script, func() bool {
		if len(ended) > 0 {
			t.Fatalf("%s has ended; .ci/peers machines installs what it needs", script)
		}
		return strings.HasSuffix(far.Read(log.Name()), "ready\n")
	})
	_, err = fmt.Sscan(far.Read(children), &pid)
	check(t, err)
	return dir, pid
}

func kubernetesBin() string { return filepath.Join(harness.Peers(), "kubernetes", "bin") }

// startPodman returns the program, which has a running container called dev and the image localhost/agents.
func startPodman(t *testing.T, far *harness.World, agent harness.Agent) string {
	dir, pid := startRig(t, "podman.sh", far, agent)
	check(t, os.WriteFile(dir+"/enter", fmt.Appendf(nil, "nsenter --target %d --mount --pid", pid), 0o644))
	return dir + "/bin/podman"
}

// startKubernetes gives w a cluster with the image localhost/agents:1, and returns kubectl.
func startKubernetes(t *testing.T, w, far *harness.World, agent harness.Agent) string {
	dir, _ := startRig(t, "kubernetes.sh", far, agent)
	w.Setenv("KUBECONFIG", dir+"/kubeconfig")
	return filepath.Join(kubernetesBin(), "kubectl")
}

#!/bin/bash
# kubernetes.sh DIR ROOT runs a cluster of one node, which has an image of the directory ROOT. It
# writes DIR/kubeconfig, prints "ready" and waits. Start it as the first process of new mount and
# process namespaces, in a network of its own. It makes no cgroup, and changes no kernel setting.
set -euo pipefail
dir=$1 root=$2
cd "$dir"
export HOME=$dir KUBECONFIG=$dir/kubeconfig

node=10.99.0.1 # Kubernetes refuses 127.0.0.1 as a node's address.
ip address replace $node/32 dev lo
for place in /run /var/lib /var/log; do
  mount -t tmpfs none $place
done
mount --make-rshared /

# The kubelet insists on these settings. It is shown plain files, and the real ones are read-only.
mount --bind -o ro /proc/sys /proc/sys
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p "$dir")
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
[[ -e /dev/kmsg ]] || touch /dev/kmsg # The tests' own /dev has none, and the kubelet wants to open it.
for group in /sys/fs/cgroup /sys/fs/cgroup/*; do
  if mountpoint -q "$group"; then mount -o remount,bind,ro "$group"; fi
done

cat >crun <<'END'
#!/bin/sh
exec unshare -m sh -c 'mount -t tmpfs none /sys/fs/cgroup; mount -t cgroup2 -o ro none /sys/fs/cgroup
exec /usr/bin/crun --cgroup-manager=disabled "$@"' crun "$@"
END
chmod +x crun
cat >containerd.toml <<END
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/agents:1"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
conf_dir = "$dir/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "$dir/crun" }
END
containerd -c containerd.toml >containerd.log 2>&1 &
etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
  --listen-peer-urls http://127.0.0.1:2380 >etcd.log 2>&1 &
openssl genrsa -out accounts.key 2048
token=$(openssl rand -hex 16)
echo "$token,admin,1,system:masters" >tokens
# With no network plugin the node is never called ready, so it must not be tainted for that.
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --bind-address 127.0.0.1 --advertise-address $node \
  --token-auth-file tokens --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
  --service-account-issuer local --service-cluster-ip-range 10.98.0.0/24 --kubelet-preferred-address-types InternalIP \
  --disable-admission-plugins ServiceAccount,TaintNodesByCondition >apiserver.log 2>&1 &
{
  kubectl config set-cluster local --server https://127.0.0.1:6443 --certificate-authority "$dir/certs/apiserver.crt"
  kubectl config set-credentials admin --token "$token"
  kubectl config set-context local --cluster local --user admin
  kubectl config use-context local
} >&2

# The caller bounds the wait.
await() {
  until "$@" >/dev/null 2>&1; do
    [[ $(jobs -p) == "$(jobs -pr)" ]] || exit 1 # A server has ended.
    sleep 0.5
  done
}

mkdir image
tar -C "$root" -cf image/layer.tar .
variables=$(sed 's/.*/"&"/' env | paste -sd,)
cat >image/config.json <<END
{"architecture": "amd64", "os": "linux", "config": {"Cmd": ["/bin/sleep", "infinity"], "Env": [$variables]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <image/layer.tar | cut -c1-64)"]}}
END
echo '[{"Config": "config.json", "RepoTags": ["localhost/agents:1"], "Layers": ["layer.tar"]}]' >image/manifest.json
await ctr version
tar -C image -c manifest.json config.json layer.tar | ctr -n k8s.io images import - >&2

await kubectl get --raw /readyz
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $node
cgroupsPerQOS: false
enforceNodeAllocatable: []
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
resolvConf: ""
volumePluginDir: $dir/volumes
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END
kubelet --config kubelet.yaml --kubeconfig kubeconfig --hostname-override node --node-ip $node --root-dir "$dir/kubelet" >kubelet.log 2>&1 &
kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port=0 >scheduler.log 2>&1 &
await kubectl get node node
echo ready
wait

#!/bin/bash
# podman.sh DIR ROOT runs a container called dev, from an image of the directory ROOT. It writes
# DIR/bin/podman, prints "ready" and waits. Start it as the first process of new mount and process
# namespaces, so that nothing outlasts it. It makes no cgroup, and shares its caller's network.
set -euo pipefail
dir=$1 root=$2
cd "$dir"
for place in /run /dev/shm /var/lib /var/tmp /sys/fs/cgroup; do
  mount -t tmpfs none $place
done
mount -t cgroup2 -o ro none /sys/fs/cgroup # crun refuses a mixture of the two versions
cat >containers.conf <<END
[containers]
cgroups = "disabled"
netns = "host"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "crun"
END
cat >bin/podman <<END
#!/bin/sh
export HOME=$dir CONTAINERS_CONF=$dir/containers.conf PATH=/usr/sbin:/usr/bin
exec \$(cat $dir/enter 2>/dev/null) /usr/bin/podman --root $dir/store --runroot /run/containers "\$@"
END
chmod +x bin/podman
tar -C "$root" -c . | bin/podman import --quiet - localhost/agents >&2
bin/podman run --detach --name dev --pull=never --env-file "$dir/env" localhost/agents sleep infinity >&2
echo ready
exec sleep infinity

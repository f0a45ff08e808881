#!/bin/bash
# image.sh ROOT PROGRAM... fills a container's root directory with a shell, git and the programs,
# and the libraries that they need. No registry is asked for a base image.
set -euo pipefail
root=$1
shift
mkdir -p "$root"/{usr/bin,etc,root,tmp}
ln -s usr/bin "$root/bin"
chmod 1777 "$root/tmp"
echo 'root:x:0:0::/root:/bin/bash' >"$root/etc/passwd"
for program in /bin/busybox /bin/bash /usr/bin/git "$@"; do
  cp -L "$program" "$root/usr/bin/"
  for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
    cp -L --parents "$library" "$root"
  done
done
for name in $(busybox --list); do
  [[ -e $root/usr/bin/$name ]] || ln -s busybox "$root/usr/bin/$name"
done

#!/bin/busybox sh
# shellcheck shell=sh
# The guest's init. It mounts what tests/guest/run shares, runs /command there, and powers off.
set -e

share() {
    mkdir -p "$2"
    mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose "$1" "$2"
}

# The kernel lets no process in a chroot make a user namespace, so the root is really switched.
if [ "$1" != switched ]; then
    /bin/busybox mkdir /proc
    /bin/busybox mount -t proc proc /proc
    /bin/busybox --install -s /bin
    depmod
    modprobe -a virtio_pci virtio_console 9pnet_virtio 9p || : # a kernel may have some built in
    share root /host
    mount -t proc proc /host/proc
    mount -t sysfs sysfs /host/sys
    mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
    mount -t devtmpfs devtmpfs /host/dev
    mkdir /host/dev/pts /host/dev/shm
    mount -t devpts -o ptmxmode=666 devpts /host/dev/pts
    ln -s /proc/self/fd /host/dev/fd
    ln -s fd/0 /host/dev/stdin
    ln -s fd/1 /host/dev/stdout
    ln -s fd/2 /host/dev/stderr
    for folder in dev/shm run tmp; do
        mount -t tmpfs tmpfs "/host/$folder"
    done
    # Users' servers lack these, and they take seconds to unpack here.
    [ ! -d /host/usr/lib/debug ] || mount -t tmpfs tmpfs /host/usr/lib/debug
    for folder in sources build peers; do
        share "$folder" "/host/run/$folder"
    done
    ip link set lo up
    cp /bin/busybox /init /command /host/run
    exec switch_root /host /run/busybox sh /run/init switched
fi

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp
export TPROF_IN_GUEST=1 TPROF_BUILD=/run/build TPROF_PEERS=/run/peers
export srcdir=/run/sources CMOCKA_MESSAGE_OUTPUT=TAP
cd /tmp
status=0
/bin/bash /run/command >"$(echo /dev/vport*p1)" 2>&1 </dev/null || status=$?
echo "exit status $status"
exec /run/busybox poweroff -f

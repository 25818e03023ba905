#!/bin/bash
# Unpacks Debian packages of any architecture into a new folder, from the machine's own apt sources.
# apt gets a state of its own, so the machine does not change and root is not needed.
set -euo pipefail

usage() {
    cat <<'TEXT'
Usage: unpack-debs.sh FOLDER root ARCH PACKAGE...   the packages, with all that they depend on
       unpack-debs.sh FOLDER kernel ARCH [FLAVOUR]  vmlinuz and an initrd/ of busybox and modules
TEXT
}

(($# >= 3)) || { usage >&2 && exit 2; }
folder=$1 kind=$2 arch=$3
shift 3

mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$(realpath "$folder").XXXXXX")
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir -p "$work"/{state/lists,cache/archives}/partial "$work/tree"
: >"$work/status"
debs=$work/cache/archives
apt=(-o "Dir::State=$work/state" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache"
    -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o "APT::Sandbox::User=$(id -un)"
    -o Debug::NoLocking=true)
apt-get "${apt[@]}" -qq update

unpack_root() {
    local deb link name
    apt-get "${apt[@]}" -qq install --download-only --no-install-recommends base-passwd "$@"
    mkdir -p "$work"/tree/{usr/{bin,sbin,lib},dev,proc,run,sys,tmp}
    for name in bin sbin lib; do
        ln -s "usr/$name" "$work/tree/$name"
    done
    for deb in "$debs"/*.deb; do
        dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$work/tree"
    done
    # These are the work of packages' scripts, which cannot run here.
    [[ ! -e $work/tree/usr/bin/mawk ]] || ln -s mawk "$work/tree/usr/bin/awk"
    [[ ! -e $work/tree/usr/bin/gcc ]] || ln -s gcc "$work/tree/usr/bin/cc"
    [[ ! -e $work/tree/usr/bin/python3 || ! -x /usr/bin/python3 ]] ||
        /usr/bin/python3 -m compileall -qq -s "$work/tree" -p / "$work"/tree/usr/lib/python3.* || :
    for name in passwd group; do
        cp "$work/tree/usr/share/base-passwd/$name.master" "$work/tree/etc/$name"
    done
    # An absolute link would lead a cross compiler to the machine's own library.
    while read -r link; do
        ln -sfnr "$work/tree$(readlink "$link")" "$link"
    done < <(find "$work/tree" -lname '/*')
}

# The modules are those that mount the host's folders and reach its standard output.
unpack_kernel() {
    local package image modules
    # A flavour may come only with a later series than the release's own, as linux-image-6.12-arm64-16k.
    package=linux-image-$arch${1:+-$1}
    apt-cache "${apt[@]}" show "$package" &>/dev/null ||
        package=$(apt-cache "${apt[@]}" pkgnames linux-image- | grep -xE "linux-image-[0-9]+\.[0-9]+-$arch-${1:-}" | sort -V | tail -n 1)
    image=$(apt-cache "${apt[@]}" depends "$package" | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
    (cd "$debs" && apt-get "${apt[@]}" -qq download "$image" busybox-static)
    modules=$work/tree/initrd/lib/modules/${image#linux-image-}
    mkdir -p "$work"/{all,tree/initrd/bin} "$modules"
    dpkg-deb -x "$debs"/linux-image-*.deb "$work/all"
    dpkg-deb -x "$debs"/busybox-static_*.deb "$work/all"
    find "$work/all" -name 'vmlinuz*' -exec cp {} "$work/tree/vmlinuz" \;
    find "$work/all" -regex '.*/\(virtio\(\|_ring\|_pci.*\|_console\)\|9p.*\|netfs\|fscache\)\.ko.*' \
        -exec cp {} "$modules" \;
    find "$work/all" -path '*/bin/busybox' -exec cp {} "$work/tree/initrd/bin" \;
}

"unpack_$kind" "$@"
rm -rf "$folder"
mv "$work/tree" "$folder"

# shellcheck shell=bash
# The commands of ./dev that make and test the Debian packages.

# dpkg-buildpackage writes into the tree and beside it, so it gets a copy.
dev_deb() {
    need_packages "${BUILD_PACKAGES[@]}" debhelper dh-python lintian systemd
    rm -rf build/deb
    mkdir -p build/deb/xlact build/dist
    sources -z | tar --create --null --files-from=- --ignore-failed-read |
        tar --extract --directory=build/deb/xlact
    (cd build/deb/xlact && DEB_BUILD_OPTIONS="terse ${DEB_BUILD_OPTIONS-}" \
        dpkg-buildpackage --build=binary --no-sign --no-pre-clean)
    lintian --fail-on error,warning build/deb/*.changes
    rm -f build/dist/*.deb
    cp build/deb/*.deb build/dist
    ls build/dist/*.deb
}

# The guest has no network, so it comes with what the packages depend on. Debian's cloud kernel
# needs no initrd for NVMe and ext4.
guest_packages() {
    echo linux-image-cloud-amd64 tiny-initramfs systemd-sysv dbus dbus-user-session polkitd sudo
    dpkg-deb --field build/dist/xlact_*.deb Depends | tr , '\n' | grep -v xlact |
        sed 's/^ *//; s/[ :].*//'
}

# Makes build/service/{root.img,vmlinuz}, unless they were made from this same recipe.
need_guest() {
    local guest=build/service unit=tests/service/guest/errands.service release packages recipe
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    packages=$(guest_packages | xargs)
    recipe=$(declare -f need_guest && echo "$release $packages" && cat $unit)
    [[ ! -f $guest/recipe || $(<$guest/recipe) != "$recipe" ]] || return 0
    as_root rm -rf --one-file-system $guest
    mkdir -p $guest
    as_root mmdebstrap --quiet --variant=apt --include="$packages" \
        --customize-hook="copy-in $unit /etc/systemd/system" "$release" $guest/root
    cp $guest/root/boot/vmlinuz-* $guest/vmlinuz
    truncate --size=3G $guest/root.img
    as_root /sbin/mke2fs -q -t ext4 -d $guest/root $guest/root.img
    as_root rm -r --one-file-system $guest/root
    echo "$recipe" >$guest/recipe
}

dev_test_service() {
    need_packages e2fsprogs mmdebstrap openssl qemu-system-x86
    need_python pytest
    dev_deb
    need_guest
    run_pytest tests/service "$@"
}

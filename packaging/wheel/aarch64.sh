# shellcheck shell=bash
# The command of ./dev that cross-compiles what a job loads for AArch64, and tests it in qemu-user.

# Debian's packages are unpacked in a directory, so the system gets no foreign architecture.
need_aarch64_root() {
    [[ ! -e $AARCH64_ROOT/complete ]] || return 0
    local apt=$PWD/build/aarch64-apt package
    rm -rf "$apt" "$AARCH64_ROOT"
    mkdir -p "$apt"/{lists,archives}/partial "$AARCH64_ROOT/usr/lib"
    touch "$apt/status"
    cat >"$apt/apt.conf" <<END
APT { Architecture arm64; Architectures { arm64; }; Sandbox::User "$(id -un)"; };
Dir { State "$apt"; State::status "$apt/status"; Cache "$apt"; };
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
    apt-get -qq -c "$apt/apt.conf" update
    apt-get -qq -c "$apt/apt.conf" install --download-only --no-install-recommends \
        libcmocka-dev libprotobuf-c-dev libstdc++6 libunistring-dev libxxhash-dev python3 uthash-dev
    ln -s usr/lib "$AARCH64_ROOT/lib"
    for package in "$apt"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$AARCH64_ROOT"
    done
    package=$(readlink "$AARCH64_ROOT/usr/bin/python3")
    "$VENV/bin/pip" install --quiet --disable-pip-version-check --no-compile --only-binary :all: \
        --platform={manylinux2014,manylinux_2_{17,26,27,28}}_aarch64 \
        --python-version "${package#python}" \
        --target "$AARCH64_ROOT/usr/lib/python3/dist-packages" tensorflow
    rm -r "$apt"
    touch "$AARCH64_ROOT/complete"
}

# In Debian 12's other build of qemu, the child of a fork cannot start a thread. This one is only
# unpacked, since installing it would make the kernel run foreign programs for everyone.
need_qemu() {
    [[ ! -x build/qemu/qemu-aarch64 ]] || return 0
    rm -rf build/qemu
    mkdir build/qemu
    (
        cd build/qemu || exit
        apt-get -qq -o "APT::Sandbox::User=$(id -un)" download qemu-user{,-static}
        for package in *.deb; do dpkg-deb --extract "$package" unpacked; done
        cp --dereference unpacked/usr/bin/qemu-aarch64-static qemu-aarch64
        rm -r unpacked ./*.deb
    )
}

# qemu-user ignores a limit on memory, and has a thread of its own that outlives the program's. Of
# many forks beside a busy thread, one leaves its child waiting for a lock of qemu's own.
AARCH64_LEFT_OUT=(tests/e2e/test_job_faults.py::test_a_host_may_{run_out_of_memory,fork}
    tests/e2e/test_library.py::test_a_host_whose_main_thread_exits_is_not_kept_alive)

# The tests are the usual ones, on a tree in which only xlact and xlactd are native.
dev_test_aarch64() {
    need_packages bash-static g++-aarch64-linux-gnu
    need_python pytest
    export AARCH64_ROOT=$PWD/build/aarch64-root
    need_aarch64_root
    need_qemu
    build install
    build_tests aarch64 --toolchain "$PWD/packaging/wheel/aarch64.cmake" -DXLACT_PROGRAMS=OFF

    work=$(mktemp -d)
    trap 'rm -r "$work"' EXIT
    cmake --install build/aarch64 --prefix "$work" >/dev/null
    install -D -t "$work/bin" build/install/{client/cli/xlact,daemon/xlactd} tests/aarch64/emulate
    cp tests/aarch64/cc "$work/bin/cc"
    cp tests/aarch64/cc "$work/bin/c++"
    ln -s "$AARCH64_ROOT/usr/bin/python3" "$work/python"
    export PATH=$work/bin:$PWD/build/qemu:$PATH XLACT_PREFIX=$work XLACT_TEST_PYTHON=$work/python
    emulate "$work"/{libexec/xlact-tests/*,lib/xlact/*-probe,python}

    (($#)) || set -- tests/{unit,kit,aarch64} tests/e2e/test_{library,job_faults,daemon_faults}.py \
        tests/frameworks/test_tensorflow_{self_check,messages}.py
    run_pytest "${AARCH64_LEFT_OUT[@]/#/--deselect=}" "$@"
}

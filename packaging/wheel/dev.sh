# shellcheck shell=bash
# The commands of ./dev that make and test the wheel.

source packaging/wheel/aarch64.sh

WHEEL_TOOLS=('auditwheel>=6.5' build patchelf 'scikit-build-core>=1.1' wheel)
# Debian's packages whose code is compiled into the wheel's own files.
WHEEL_COMPILED_IN=(libinih-dev libncurses-dev libprotobuf-c-dev libunistring-dev libxxhash-dev
    uthash-dev)
MANYLINUX=$PWD/build/manylinux

# conda-forge has a compiler for glibc 2.28, and libraries that are built for an older one still.
# They are made for /usr, so that the paths inside them lead where only root can write.
need_manylinux() {
    local usr=$MANYLINUX/libraries/usr list=packaging/wheel/libraries.txt
    ! cmp -s $list "$MANYLINUX/libraries.txt" || return 0
    rm -rf "$MANYLINUX" build/wheel-manylinux
    micromamba create --quiet --yes --channel conda-forge --prefix "$MANYLINUX/tools" \
        gcc_impl_linux-64=14 sysroot_linux-64=2.28
    micromamba create --quiet --yes --channel conda-forge --prefix "$usr" --relocate-prefix /usr \
        --file $list

    # The rest is headers, and archives that ask nothing new of glibc. conda-forge has an ncurses,
    # but it cannot read a system's descriptions of terminals.
    rm -rf "$usr"/{include/ncurses*,lib/lib{ncurses,tinfo}*}
    local file
    while read -r file; do
        case $file in
        /usr/include/*.h) install -Dm644 "$file" "$usr/${file#/usr/}" ;;
        /usr/lib/*.a) install -m644 "$file" "$usr/lib" ;;
        /usr/lib/*.pc) install -m644 "$file" "$usr/lib/pkgconfig" ;;
        esac
    done < <(dpkg-query --listfiles "${WHEEL_COMPILED_IN[@]}" libsystemd-dev)
    ln -s libsystemd.so.0 "$usr/lib/libsystemd.so"
    cp $list "$MANYLINUX"
}

dev_wheel() (
    need_packages "${BUILD_PACKAGES[@]}"
    need_python "${WHEEL_TOOLS[@]}"
    local kind=system libraries toolchain=()
    libraries=/usr/lib/$(cc -print-multiarch)
    if [[ $(uname -m) == x86_64 ]] && command -v micromamba >/dev/null; then
        need_manylinux
        kind=manylinux libraries=$MANYLINUX/libraries/usr/lib
        toolchain=("-Ccmake.args=--toolchain=$PWD/packaging/wheel/manylinux.cmake")
    else
        echo "This wheel will need this system's glibc. With micromamba on x86-64, it needs 2.28."
    fi

    local work=$PWD/build/wheel-$kind
    export PATH=$VENV/bin:$PATH XLACT_MANYLINUX=$MANYLINUX
    rm -rf "$work"/{plain,repaired,unpacked} build/dist/xlact-*.{whl,tar.gz}
    mkdir -p "$work" build/dist
    {
        python -m build --no-isolation --sdist --outdir build/dist &&
            python -m build --no-isolation --wheel --outdir "$work/plain" "${toolchain[@]}" \
                -Cbuild-dir="$work/cmake" -Ccmake.define.XLACT_BUNDLED=ON &&
            LD_LIBRARY_PATH='' AUDITWHEEL_LD_LIBRARY_PATH=$libraries auditwheel repair \
                --zip-compression-level 0 --wheel-dir "$work/repaired" "$work"/plain/*.whl &&
            wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl &&
            python packaging/wheel/finish.py "$work"/unpacked/* "$libraries" \
                "$MANYLINUX/libraries/usr" "${WHEEL_COMPILED_IN[@]}" &&
            wheel pack --dest-dir build/dist "$work"/unpacked/*
    } >"$work/log" 2>&1 || { cat "$work/log" && false; }
    ls build/dist/xlact-*.{whl,tar.gz}
)

dev_test_wheel() {
    dev_wheel
    need_packages debootstrap git openssl python3-venv
    need_python "${PYTHON_TOOLS[@]}" uv
    (($#)) || set -- tests/packaging
    run_pytest "$@"
}

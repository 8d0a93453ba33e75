#!/usr/bin/env bash
# check.sh CASE BUILD_FOLDER LIBDIR: uses a built kernlet as a packager or another project would.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
source_tree=$(cd "$here/../.." && pwd)
build=$(cd "$2" && pwd)
libdir=$3
manifest=$source_tree/examples/installed_app/kernels.json

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export KERNLET_CACHE_DIR=$scratch/cache
export KERNLET_EVALUATOR_ARCHS=none
unset KERNLET_CACHE_PATH DESTDIR
prefix="$scratch/moved prefix"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# expect TEXT COMMAND...: the command succeeds and prints the text.
expect() {
    local output
    output=$("${@:2}" 2>&1) || fail "${*:2}: $output"
    [[ $output == *"$1"* ]] || fail "${*:2} did not print '$1' but: $output"
}

fails() { ! "$@"; }

# The command's exit status says whether there is a GPU, which does not matter here.
doctor() { "$1" doctor || true; }

has_nvrtc() { "$build/bin/kernlet" explain find x --params 'int x[]' --arch sm_90 --show ptx >/dev/null; }

# The real NVRTC would take minutes.
install_the_evaluator_too() {
    unset KERNLET_EVALUATOR_ARCHS
    export KERNLET_NVRTC=$build/lib/fake/libnvrtc.so.12
}

# expect_evaluator COMMAND FOLDER: the command reads the folder unasked, and the evaluator is in it.
expect_evaluator() {
    expect "$2" doctor "$1"
    expect "0 compiled" "$1" precompile --evaluator --arch sm_80,compute_90 --into "$2"
}

install_and_move() {
    cmake --install "$build" --prefix "$scratch/first"
    mv first "$prefix"
}

# build_project SOURCE CMAKE_OPTION...
build_project() {
    cmake -S "$1" -B project "${@:2}"
    cmake --build project --parallel "$(nproc)"
}

check_installed_static_consumer() {
    expect "found 3; worker $scratch/project/kernlet-worker" project/with_static
    cmake --install project --prefix "$scratch/application"
    mv application relocated
    expect "found 3; worker $scratch/relocated/libexec/kernlet/" relocated/bin/with_static
}

case_contents() {
    expect "The evaluator is left out" env KERNLET_EVALUATOR_ARCHS=all KERNLET_NVRTC=/absent \
        cmake --install "$build" --prefix without-nvrtc
    install_and_move
    cmp "$source_tree/include/kernlet.h" "$prefix/include/kernlet.h"
    cmp "$source_tree/templates/load.cuh" "$prefix/include/kernlet/load.cuh"
    expect "[libkernlet.so.0]" readelf --dynamic "$prefix/$libdir/libkernlet.so"
    expect "$prefix/bin/../$libdir/libkernlet.so.0" ldd "$prefix/bin/kernlet"
    expect "$prefix/libexec/kernlet/kernlet-worker" doctor "$prefix/bin/kernlet"

    # Each library defines the header's functions and nothing else.
    tr '\n' ' ' <"$prefix/include/kernlet.h" | grep -oP 'KERNLET_API [\w *]*?\Kkernlet_\w+(?=\()' |
        sort >declared
    nm --dynamic --defined-only "$prefix/$libdir/libkernlet.so" | awk '{print $3}' | sort |
        diff declared -
    nm --extern-only --defined-only "$prefix/$libdir/libkernlet.a" | awk 'NF == 3 {print $3}' |
        sort | diff declared -
}

case_find_package() {
    install_the_evaluator_too
    install_and_move
    build_project "$here/consumer" -DCMAKE_PREFIX_PATH="$prefix"
    expect "found 3; worker $prefix/libexec/kernlet/" project/with_shared
    check_installed_static_consumer
    expect_evaluator "$prefix/bin/kernlet" "$prefix/libexec/kernlet/cache"
    diff -r "$prefix/libexec" relocated/libexec

    mkdir alone
    cp project/with_static alone
    expect "kernlet-worker is in neither $scratch/alone nor" fails alone/with_static
}

case_pkg_config() {
    prefix=$scratch/moved # A space would be split along with pkg-config's output.
    install_and_move
    export PKG_CONFIG_PATH=$prefix/$libdir/pkgconfig
    local flags
    read -ra flags < <(pkg-config --cflags --libs kernlet)
    cc "$here/consumer/consumer.c" -o with_shared "${flags[@]}"
    expect "found 3; worker $prefix/" env LD_LIBRARY_PATH="$prefix/$libdir" ./with_shared

    rm "$prefix/$libdir"/libkernlet.so*
    read -ra flags < <(pkg-config --static --cflags --libs kernlet)
    cc "$here/consumer/consumer.c" -o with_static "${flags[@]}"
    cp "$(pkg-config --variable=worker kernlet)" .
    expect "found 3; worker $scratch/kernlet-worker" ./with_static
}

case_fetch_content() {
    # A repository of the working tree, so that uncommitted changes are tested too.
    git init --quiet --initial-branch=main origin
    cp -r "$source_tree"/{CMakeLists.txt,cmake,include,src,templates} origin
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
        commit --quiet --message "Snapshot"

    local precompile=
    has_nvrtc && precompile=$manifest
    build_project "$here/consumer" -DKERNLET_URL="file://$scratch/origin" -DPRECOMPILE="$precompile"
    expect "found 3; worker $scratch/project/_deps/" project/with_shared
    check_installed_static_consumer
    if [[ $precompile ]]; then
        relocated/bin/kernlet cache verify relocated/kernels --manifest "$manifest" --arch sm_90
    fi
}

case_installed_app() {
    has_nvrtc || exit 77
    install_and_move
    build_project "$source_tree/examples/installed_app" -DCMAKE_PREFIX_PATH="$prefix" \
        -DGPU_ARCHITECTURES="sm_90;compute_75"
    DESTDIR="$scratch/stage area" cmake --install project --prefix /opt/overheat
    mv "stage area/opt/overheat" shipped
    expect ".kernlet" grep ^/opt/overheat/share/overheat/kernels/ project/install_manifest.txt
    "$prefix/bin/kernlet" cache verify shipped/share/overheat/kernels --manifest "$manifest" \
        --arch sm_90,compute_75

    expect "kernlet precompile failed" \
        fails env KERNLET_NVRTC=/absent cmake --install project --prefix without-nvrtc

    rm -r "$prefix" project
    local run=(env KERNLET_NVRTC=/absent shipped/bin/overheat 90 20.5 71 100 95)
    expect "precompiled kernels: $scratch/shipped/" "${run[@]}"
    expect "reading 2 is above the limit: 212.0 F" "${run[@]}"
}

case_cpack() {
    command -v dpkg-shlibdeps >/dev/null || exit 77
    install_the_evaluator_too
    cpack --config "$build/CPackConfig.cmake" -B packages
    expect "libnettle8" dpkg-deb --field packages/kernlet_*.deb Depends
    dpkg-deb --extract packages/kernlet_*.deb deb
    mkdir tar
    tar --extract --file packages/kernlet-*.tar.gz --directory tar --strip-components 1
    diff <(cd deb/usr && find . | sort) <(cd tar && find . | sort)

    for root in deb/usr tar; do
        cc "$here/consumer/consumer.c" -o consumer -I$root/include -L"$root/$libdir" -lkernlet
        expect "found 3; worker $scratch/$root/" env LD_LIBRARY_PATH="$root/$libdir" ./consumer
        expect_evaluator $root/bin/kernlet "$scratch/$root/libexec/kernlet/cache"
    done
}

"case_$1"

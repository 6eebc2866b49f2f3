# Sourced by the scripts in this folder. Leaves the shell in an empty folder, with a copy of the library's sources
# in ./gengc. The commands and CMake fragments that the scripts run are taken from docs/install.md.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
hosts=$checkout/tests/packaging/hosts
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND" >&2' ERR
set -E
cd "$work"
mkdir gengc
cp -r "$checkout"/{CMakeLists.txt,README.md,CHANGELOG.md,docs,include,src} gengc

step() {
    echo "== $*"
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Prints the first fenced block of docs/install.md that holds the text $1.
example() {
    awk -v wanted="$1" '
        /^```/ { if (inside && index(block, wanted)) { printf "%s", block; found = 1; exit } inside = !inside; block = ""; next }
        { block = block $0 "\n" }
        END { exit !found }' "$checkout/docs/install.md" || fail "docs/install.md has no example with: $1"
}

run_example() {
    local commands
    commands=$(example "$1")
    bash -euc "$commands"
}

# build_library CMAKE_ARGUMENT...: the library alone, into ./build. With $target set, only that.
build_library() {
    cmake -S gengc -B build -DBUILD_TESTING=OFF -DGENGC_BUILD_BENCH=OFF "$@" >/dev/null
    cmake --build build -j2 --target "${target-all}" >/dev/null
}

# cmake_host TEXT CMAKE_ARGUMENT...: builds ./app.c in a project that ends with the example holding TEXT, and runs it.
# `app` is as the example links it, and `static_app` has the static library.
cmake_host() {
    {
        echo 'cmake_minimum_required(VERSION 3.21)'
        echo 'project(host C)'
        echo 'include(CTest)'
        echo 'add_executable(app app.c)'
        echo 'add_executable(static_app app.c)'
        echo 'target_link_libraries(static_app PRIVATE gengc::gengc_static)'
        example "$1"
    } >CMakeLists.txt
    rm -rf host-build
    cmake -B host-build "${@:2}" >/dev/null
    cmake --build host-build -j2 >/dev/null
    needs host-build/app libgengc.so.1
    lacks host-build/static_app libgengc.so.1
    host-build/app "$host_malloc"
    host-build/static_app "$host_malloc"
}

needs() {
    [[ $(readelf -d "$1") == *"Shared library: [$2]"* ]] || fail "$1 does not link $2"
}

lacks() {
    [[ $(readelf -d "$1") != *"Shared library: [$2]"* ]] || fail "$1 links $2"
}

functions_of() {
    sed -nE 's/^GENGC_API [^(]*\b(gc_\w+)\(.*/\1/p' "$checkout/include/gengc/$1"
}

# Both libraries in folder $1 define exactly the functions that the headers declare, and the variable that they read.
check_exports() {
    { functions_of gc.h && functions_of uses.h && echo gc_mutator; } | sort >exported
    nm -D --defined-only --just-symbols "$1/libgengc.so" | sort | diff exported -
    nm -g --defined-only --just-symbols "$1/libgengc.a" | sort | diff exported -
}

cp "$hosts/app.c" .
host_malloc=glibc

#!/usr/bin/env bash
# Builds and runs the project in this folder, away from the checkout, as a user of scalarjit would.
#
#   check.sh installed BUILD_DIR    through find_package and pkg-config, after moving the installed tree
#   check.sh fetched                through FetchContent, from the checkout's last commit, as a shared library
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export SCALARJIT_CACHE_DIR=$scratch/cache
cp -r "$here" "$scratch/project"
cp "$here/../../examples/c_program.c" "$scratch/project"

build_and_run() {
  cmake -S "$scratch/project" -B "$scratch/build" "$@"
  cmake --build "$scratch/build" --parallel "$(nproc)"
  "$scratch/build/consumer"
  "$scratch/build/c_consumer"
}

if [ "$1" = fetched ]; then
  build_and_run "-DGIT_URL=file://$(git -C "$here" rev-parse --show-toplevel)" \
    "-DGIT_COMMIT=$(git -C "$here" rev-parse HEAD)" -DBUILD_SHARED_LIBS=ON -DCMAKE_UNITY_BUILD=ON "${@:2}"
  exit
fi

cmake --install "$2" --prefix "$scratch/installed" >/dev/null
prefix=$scratch/moved
mv "$scratch/installed" "$prefix"
build_and_run "-DCMAKE_PREFIX_PATH=$prefix"

PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name scalarjit.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2046,SC2086 # These are lists of flags.
"${CC:-cc}" -std=c99 -pedantic-errors "$scratch/project/c_program.c" -o "$scratch/by_pkg_config" ${LDFLAGS:-} \
  $(pkg-config --cflags --libs scalarjit)
LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$scratch/by_pkg_config"
"$prefix/bin/scalarjit" explain --only transpose_f32

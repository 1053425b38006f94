# Sourced by the other scripts. It installs what a build lacks, and with nothing lacking it needs neither the
# network nor root.
# shellcheck shell=bash

script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# AddressSanitizer guesses the size of a loaded library's thread-local block from its address. For some host kernels
# it guesses wrong, and its search for leaks then crashes. It still finds those blocks through the loader.
export ASAN_OPTIONS=intercept_tls_get_addr=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}
# ThreadSanitizer would end a child of fork that starts a thread, as one does to go on with background compiles.
export TSAN_OPTIONS=die_after_fork=0${TSAN_OPTIONS:+:$TSAN_OPTIONS}

# The Python that the module is built for and tested with.
python=${PYTHON:-python3}

step() { printf '\n== %s\n' "$*"; }

# Prints the comment at the top of the calling script.
usage() {
  sed -n '1d; /^#/!q; s/^# \?//p' "$script" >&2
  exit 2
}

die() {
  printf '%s: %s\n' "$(basename "$0")" "$*" >&2
  exit 1
}

# A name with a slash or with .h is a header, and any other a program.
is_present() {
  case $1 in
    */* | *.h) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | "${CXX:-c++}" -E -x c++ - ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

apt_install() {
  local as_root=()
  is_present apt-get || die "install your system's equivalents of these Debian packages: $*"
  if [ "$(id -u)" != 0 ]; then
    is_present sudo || die "there is no sudo; as root, run: apt-get install $*"
    as_root=(sudo)
  fi
  step "Installing $*"
  # One unreachable source fails the update, yet the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# require NAME=PACKAGE... installs the Debian package of each header or program that is missing.
require() {
  local pair missing=()
  for pair in "$@"; do
    is_present "${pair%%=*}" || missing+=("${pair#*=}")
  done
  [ ${#missing[@]} = 0 ] || apt_install "${missing[@]}"
}

# pip_install FOLDER PACKAGE... leaves the system's Python as it is.
pip_install() {
  "$python" -m pip --version >/dev/null 2>&1 || apt_install python3-pip
  step "Installing ${*:2} into $1"
  "$python" -m pip install --quiet --disable-pip-version-check --upgrade --target "$@"
}

install_nvidia_wheels() {
  # What CUDA 13 compiles does not load on an older driver.
  if nvidia-smi 2>/dev/null | grep 'CUDA Version: 12' >/dev/null; then
    pip_install "$1" nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12
  else
    pip_install "$1" 'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*'
  fi
}

folder_of() { if [ "$1" = release ]; then echo build; else echo "build-$1"; fi; }

# require_python PRESET installs what the Python module and its tests lack, beside where the module is built.
require_python() {
  local package folder missing=()
  folder=$PWD/$(folder_of "$1")/python
  [ -f "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] || apt_install python3-dev
  for package in nanobind:3.1 apache-tvm-ffi:0.1.9 numpy:2.1 pytest:8.0 hypothesis:6.100; do
    PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH} "$python" -c '
import importlib.metadata, sys
name, least = sys.argv[1].split(":")
found, least = ([*map(int, text.split(".")[: least.count(".") + 1])] for text in (importlib.metadata.version(name), least))
sys.exit(found < least)' "$package" 2>/dev/null || missing+=("${package/:/>=}")
  done
  [ ${#missing[@]} = 0 ] || pip_install "$folder" "${missing[@]}"
}

# configure PRESET [OPTION...] sets $build to the preset's folder.
configure() {
  build=$(folder_of "$1")
  require "${CXX:-c++}=g++" cc=gcc cmake=cmake make=make python3=python3
  step "Configuring $build"
  mkdir -p "$build"
  # CMake has the last word on what is present, since it also looks where the compiler does not.
  cmake --preset "$@" >"$build/configure.log" 2>&1 && return
  require fmt/core.h=libfmt-dev spdlog/spdlog.h=libspdlog-dev CLI/CLI.hpp=libcli11-dev xxhash.h=libxxhash-dev \
    nlohmann/json.hpp=nlohmann-json3-dev gtest/gtest.h=libgtest-dev gmock/gmock.h=libgmock-dev \
    asio/thread_pool.hpp=libasio-dev
  cmake --preset "$@" >"$build/configure.log" 2>&1 && return
  if ! grep -qE '^SCALARJIT_(CUDA|NVRTC)_.*-NOTFOUND' "$build/CMakeCache.txt" 2>/dev/null; then
    cat "$build/configure.log" >&2
    die "CMake failed"
  fi
  install_nvidia_wheels "$PWD/$build/nvidia-wheels"
  cmake --preset "$@" "-DSCALARJIT_CUDA_ROOT=$PWD/$build/nvidia-wheels"
}

# build_targets [TARGET...] builds in $build, by default everything.
build_targets() {
  step "Building"
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}"
}

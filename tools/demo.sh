#!/usr/bin/env bash
# Installs what is missing, builds, then plans, runs and checks a fused transpose and shows the cache at work.
#
#   tools/demo.sh
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
[ $# = 0 ] || usage

configure release
build_targets scalarjit_cli

SCALARJIT_CACHE_DIR=$(mktemp -d)
export SCALARJIT_CACHE_DIR
trap 'rm -rf "$SCALARJIT_CACHE_DIR"' EXIT

if [[ $("$build/bin/scalarjit" doctor || true) == *$'\n'cuda:0* ]]; then
  side=8192 backend=cuda where="on the GPU, timed beside a memcpy of the same traffic"
  target=() kernels="that kernel, and a plain one for pointers that are not aligned"
else
  side=4096 backend=host where="on the CPU, since there is no GPU, timed beside a memcpy on the same threads"
  target=(--arch host) kernels="that kernel"
fi
expression='*x0 = max(*x1 + *x2, 0)'
operands=(--shape "$side,$side" f16 "f32:1,$side" "f32:0,1")

show() {
  printf '$ %s %s %s %s\n' "$build/bin/scalarjit" "$1" "'$expression'" "${operands[*]}${2:+ ${*:2}}"
  "$build/bin/scalarjit" "$1" "$expression" "${operands[@]}" "${@:2}"
}

step "The plan: transpose a matrix, add a row, apply ReLU and narrow to f16"
show explain "${target[@]}"
step "Compiled, checked against a naive kernel, and run $where"
show bench --backend "$backend"
step "The cache now holds $kernels"
"$build/bin/scalarjit" cache list
step "Again with SCALARJIT_NO_COMPILE=1, so the kernel must come from the cache"
SCALARJIT_NO_COMPILE=1 show bench --backend "$backend"

#!/usr/bin/env bash
# Compiles a sample of kernels with the oldest and the newest NVRTC, from NVIDIA's wheels. It needs no GPU.
#
#   tools/compilers.sh SCALARJIT    for example: tools/compilers.sh build/bin/scalarjit
set -euo pipefail
program=$(realpath "${1:-.}")
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
[ -f "$program" ] || usage

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export SCALARJIT_CACHE_DIR=$scratch

suites=()
for suite in tools/cases/*.json; do suites+=(--cases "$suite"); done

for wheel in 'nvidia-cuda-nvrtc-cu12==12.0.76' 'nvidia-cuda-nvrtc==13.*'; do
  folder=$PWD/build-nvrtc/${wheel%%=*}
  [ -d "$folder" ] || pip_install "$folder" "$wheel"
  step "Compiling with $wheel"
  SCALARJIT_NVRTC=$(find "$folder" -name 'libnvrtc.so.1[23]')
  export SCALARJIT_NVRTC=${SCALARJIT_NVRTC:?the wheel has no libnvrtc}
  # The oldest is the likeliest to refuse something, so it gets the suites too.
  [[ $wheel != *cu12* ]] || "$program" cache warm "${suites[@]}" --arch sm_90
  "$program" cache warm --cases tests/compile/every_template.json --arch sm_75,sm_80,sm_89,sm_90,sm_100,sm_120
done

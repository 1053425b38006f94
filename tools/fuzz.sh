#!/usr/bin/env bash
# Builds the libFuzzer targets with clang and runs each for a while. What they find stays in build-fuzz/findings.
#
#   tools/fuzz.sh [SECONDS [TARGET...]]    for example: tools/fuzz.sh 300 expression npy
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
[[ ${1:-300} =~ ^[1-9][0-9]*$ ]] || usage

targets=("${@:2}")
[ ${#targets[@]} != 0 ] || mapfile -t targets < <(basename -s _fuzzer.cpp tests/fuzz/*_fuzzer.cpp)

require clang++=clang
compgen -G "$(clang++ -print-resource-dir)/lib/*/libclang_rt.fuzzer*" >/dev/null || apt_install libclang-rt-dev
configure fuzz
build_targets "${targets[@]/%/_fuzzer}"
for target in "${targets[@]}"; do
  step "Fuzzing $target"
  mkdir -p "$build/corpus/$target" "$build/findings"
  "$build/bin/${target}_fuzzer" "$build/corpus/$target" -dict=tests/fuzz/words.dict -max_total_time="${1:-300}" \
    -timeout=10 -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$build/findings/$target-"
done

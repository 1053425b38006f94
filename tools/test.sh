#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Those that need a GPU show as skipped without one.
#
#   tools/test.sh [PRESET [CTEST OPTION...]]    for example: tools/test.sh sanitize -R Cache
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
[[ ${1:-} != -* ]] || usage

require pkg-config=pkg-config
configure "${1:-release}"
build_targets
step "Testing"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"

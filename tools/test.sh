#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Those that need a GPU show as skipped without one.
#
#   tools/test.sh [PRESET [CTEST OPTION...]]    for example: tools/test.sh sanitize -R Cache
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
[[ ${1:-} != -* ]] || usage

preset=${1:-release}
require python3=python3 pkg-config=pkg-config
require_python "$preset"
python=$(python3 -c 'import sys; print(sys.executable)')
configure "$preset" -DSCALARJIT_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$python"
build_targets
step "Testing"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"

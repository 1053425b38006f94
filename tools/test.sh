#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Those that need a GPU show as skipped without one.
#
#   tools/test.sh [PRESET [CTEST OPTION...]]    for example: tools/test.sh sanitize -R Cache
#
# PYTHON names the interpreter for the Python module and its tests. The default is python3.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
[[ ${1:-} != -* ]] || usage

preset=${1:-release}
require python3=python3 pkg-config=pkg-config
require_python "$preset"
executable=$("$python" -c 'import sys; print(sys.executable)')
configure "$preset" -DSCALARJIT_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$executable" "-DPython3_EXECUTABLE=$executable"
build_targets
step "Testing"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"

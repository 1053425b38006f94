#!/usr/bin/env bash
# install.sh PYTHON builds a wheel from the last commit, installs it with NVIDIA's NVRTC into a new
# environment, and uses it from outside the checkout. It needs the network.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH SCALARJIT_NVRTC
export SCALARJIT_CACHE_DIR=$folder/cache

"$1" -m venv environment
environment/bin/pip wheel --quiet "git+file://$checkout"
environment/bin/pip install --quiet numpy "$(echo scalarjit-*.whl)[cu13]"
grep -q 'Permission is hereby granted' environment/lib/*/site-packages/scalarjit-*.dist-info/licenses/NOTICES.txt

environment/bin/python -c '
import numpy, scalarjit
assert scalarjit.t_copy(numpy.arange(4).reshape(2, 2), backend="host").tolist() == [[0, 2], [1, 3]]'
SCALARJIT_LOG=debug environment/bin/scalarjit source '*x0 = *x1' --shape 64 f16 f32 --emit ptx -o kernel.ptx 2>log
grep -q '\.entry' kernel.ptx
grep 'loaded NVRTC .*/site-packages/nvidia/' log

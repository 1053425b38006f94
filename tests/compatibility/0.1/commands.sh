#!/usr/bin/env bash
# commands.sh SCALARJIT runs command lines of release 0.1 on a case file and a cache folder of that release.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
program=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$here/cache" "$here/cases.json" .
chmod 700 cache
export SCALARJIT_CACHE_DIR=$scratch/cache

# prints TEXT ARGUMENT... fails unless the command succeeds with TEXT in its output.
prints() {
  "$program" "${@:2}" >output && grep -qF -- "$1" output && return
  printf 'scalarjit %s should print %s\n' "${*:2}" "$1" >&2
  exit 1
}

prints '"readable":true' cache list --json
prints 'sm_90' cache list
prints '1 entries' doctor
prints '2 compiled' cache warm --cases cases.json --only transpose --arch sm_80,sm_90
prints 'removed 3 entries' cache clear

prints 'direct call' explain '*x0 = s0 * *x1 + *x2' --shape '(40, 80)' f32 f16:1,40@1 'f32[80]' -s f32=2 --direct
prints '"threads":64' explain --cases cases.json --only layout --arch sm_80 --json
prints 'prepared op' explain --only transpose_f32 --scale 1MB
prints 'half_of' source --cases cases.json --only lookup
prints '.entry' source '*x0 = f(*x1)' --preamble 'float f(float v) { return v; }' --kinds out,in --fast-math \
  --shape 64x64 f32 f32:1,64 --schedule tiled --tile 32,32 --threads 128 --arch sm_90 --emit ptx
prints 'random_7_001' cases --random 2 --seed 7 --scale 1MB
prints '"correct":true' bench --cases cases.json --only transpose --backend host --json

echo '*x0 = 65 + i' >letters.txt
"$program" run --expr-file letters.txt --shape 3 --dtype u8 -o letters.npy --backend host
"$program" run '*x0 = *x1 + s0' letters.npy -s i32=32 -o small.npy --backend host
[ "$(tail -c 3 small.npy)" = abc ]

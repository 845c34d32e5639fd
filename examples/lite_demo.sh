#!/usr/bin/env bash
# Shows opdeps at work on a copy of examples/audio_ops, which it makes in FOLDER/audio_ops.
# Usage: examples/lite_demo.sh FOLDER
set -euo pipefail

copy="${1:?name a folder to work in}/audio_ops"
mkdir -p "$copy"
cp -R "$(dirname "$0")"/audio_ops/{src,include,keyword_spotter.ptl} "$copy"
cd "$copy"
rm -f opdeps-baseline.json
cat > opdeps.toml <<'END'
runtime = "torch-1.13.1"
sources = ["src"]
flags = ["-Iinclude"]
models = ["keyword_spotter.ptl"]

[check]
max-estimated-growth = "16 KiB"
END

show() {
  echo "$ $*"
  "$@"
}

echo "Fetching PyTorch 1.13.1's headers, unless they are in the cache."
opdeps headers --quiet

printf '\n1. Select the operators that a model and its C++ library need.\n\n'
show opdeps analyze

printf '\n2. Ask why one of them is kept.\n\n'
show opdeps why aten::hann_window

printf '\n3. Record a baseline, make the pre-emphasis filter sort its samples, and check again.\n\n'
show opdeps check --update
filters=$(sed 's/samples.roll({1}, {-1})/std::get<0>(samples.sort())/' src/filters.cpp)
echo "$filters" > src/filters.cpp
status=0
show opdeps check || status=$?
test "$status" = 1
printf '\nThe gate caught the change, before any build. The files are in %s.\n' "$copy"

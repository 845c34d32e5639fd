#!/usr/bin/env bash
# Shows opdeps at work on a program for ExecuTorch's XNNPACK backend, in FOLDER/app.
# Usage: examples/demo.sh FOLDER
set -euo pipefail

programs="$(cd "$(dirname "$0")/../test/runtimes/executorch/programs" && pwd)"
app="${1:?name a folder to work in}/app"
mkdir -p "$app/models"
cd "$app"
rm -f opdeps-baseline.json models/half.pte
cp "$programs/encoder_xnnpack.pte" models
cat > opdeps.toml <<'END'
runtime = "executorch-1.4.1"
models = ["models"]
assume = ["no-llm", "no-training"]

[check]
max-estimated-growth = "4 KiB"
END

show() {
  echo "$ $*"
  "$@"
}

show_failure() {
  local status=0
  show "$@" || status=$?
  test "$status" = 1
}

printf '1. Select what a transformer for XNNPACK needs, in the runtime and inside the backend.\n\n'
show opdeps select

printf '\n2. Ask why a part is kept.\n\n'
show opdeps why aten::native_layer_norm.out

printf '\n3. Ask whether a float16 program would run on that build.\n\n'
cp "$programs/half.pte" .
show_failure opdeps verify half.pte

printf '\n4. Record a baseline, add that program to the app, and check again.\n\n'
show opdeps check --update
mv half.pte models
show_failure opdeps check
printf '\nThe gate caught the change, before any build. The files are in %s.\n' "$app"

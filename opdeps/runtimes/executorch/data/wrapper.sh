
if [ ! -f "${1:-}" ]; then
  echo "usage: in ExecuTorch's folder, run: bash $0 scripts/build_android_library.sh" >&2
  echo "                                or: bash $0 scripts/build_apple_frameworks.sh [FLAG...]" >&2
  exit 2
fi
OPDEPS_WRAPPED_SELECTION="$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)/$selection_name"
export OPDEPS_WRAPPED_SELECTION
export EXECUTORCH_BUILD_VULKAN="${EXECUTORCH_BUILD_VULKAN:-$needs_vulkan}"

# Android's script reuses its cache. With OPDEPS_ONLY_WHEN_WRAPPED, the selection takes itself out
# of that cache when the script next runs on its own.
cmake() {
  case "${1:-}" in
    --build | --install | --version | -E | -P) command cmake "$@" ;;
    *) command cmake "$@" -DOPDEPS_ONLY_WHEN_WRAPPED=ON \
         "-DCMAKE_PROJECT_executorch_INCLUDE=$OPDEPS_WRAPPED_SELECTION" ;;
  esac
}

swift() {
  if [ "${1:-}" = test ]; then
    echo "opdeps: skipping 'swift test', whose own programs need parts that are not selected" >&2
  else
    command swift "$@"
  fi
}
export -f cmake swift

# Given a flag for any framework, Apple's script skips those with none.
case " ${*:2} " in
  *" --coreml "* | *" --llm "* | *" --mps "* | *" --optimized "* | *" --quantized "* | \
    *" --torchao "* | *" --xnnpack "*) exec bash "$@" $needed_apple_flags ;;
  *) exec bash "$@" ;;
esac

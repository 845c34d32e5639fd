"""Advice that depends on the platform that a log is from."""

import re

_APPLE = re.compile(r"org\.pytorch\.executorch\.error|\.app/|\w\[\d+:\d+\] |ExecuTorchError\b")
_ANDROID = re.compile(
    r"AndroidRuntime|\bjava\.lang\.|\[ExecuTorch Error 0x|org\.pytorch\.executorch\.[A-Z]|"
    r"\b[EFIW][ /](?:ExecuTorch|libc)\b|/data/(?:user|data|app|local)/|Load failed: ?\d"
)


def _chosen(log: str, *, android: str, apple: str, other: str = "") -> list[str]:
    """The sentence for the log's platform or, if that cannot be told, all of them."""
    is_apple, is_android = bool(_APPLE.search(log)), bool(_ANDROID.search(log))
    if is_apple == is_android:
        return list(filter(None, (android, apple, other)))
    return [apple if is_apple else android]


def how_to_link_whole(log: str, target: str, framework: str) -> list[str]:
    """`target` is a library's name in CMake, and `framework` in Apple's package."""
    return _chosen(
        log,
        android=f"  On Android and Linux, link {target} with -Wl,--whole-archive.",
        apple=f"  On Apple's platforms, link {framework} with -force_load, or pass -all_load.",
    )


def where_to_find_messages(log: str) -> list[str]:
    return _chosen(
        log,
        android="  Android's library writes them to `adb logcat`.",
        apple="  On Apple's platforms, only the frameworks that end in _debug write them.",
        other="  A desktop or embedded release build has them only if it was built with logging.",
    )

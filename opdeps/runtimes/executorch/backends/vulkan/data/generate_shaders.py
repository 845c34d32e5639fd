"""Written by opdeps. It runs ExecuTorch's shader generator, for only the selected shaders."""

import hashlib
import importlib
import sys
from pathlib import Path
from typing import Any


def main() -> int:
    selection = Path(__file__).with_name("selection.txt").read_text(encoding="utf-8")
    digests, kept, folder = selection.split("\n", 2)
    sys.dont_write_bytecode = True  # That would be in ExecuTorch's tree.
    sys.path.insert(0, folder.removesuffix("\n"))
    generator: Any = importlib.import_module("gen_vulkan_spv")

    class Selective(generator.SPVGenerator):  # type: ignore[misc]
        def constructOutputMap(self) -> None:
            super().constructOutputMap()
            outputs = self.output_file_map
            shaders = {name for name, (source, _) in outputs.items() if source.endswith(".glsl")}
            if (
                hashlib.sha256(" ".join(sorted(shaders)).encode()).hexdigest()
                not in digests.split()
            ):
                print(
                    "opdeps: every Vulkan shader stays, since they are not those that were "
                    "analysed. Run `opdeps select` again, and name this checkout with --runtime.",
                    file=sys.stderr,
                )
                return
            for name in shaders.difference(kept.split()):
                del outputs[name]

    generator.SPVGenerator = Selective
    return int(generator.main(sys.argv))


if __name__ == "__main__":
    sys.exit(main())

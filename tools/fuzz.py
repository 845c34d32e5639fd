"""Fuzzes opdeps's readers of models and of binaries.

    pip install -e '.[dev]' atheris
    python tools/fuzz.py elf build/fuzz -max_total_time=300
    python tools/fuzz.py elf build/fuzz build/fuzz/elf/findings/NAME    # Replays one.

The targets are lite, flatbuffer, exported, executorch, elf, macho, objects and package. The first
run makes its seeds with torch, or with gcc and zig. Arguments after the folder go to libFuzzer.

A finding is any exception but OpdepsError, a table that does not add up, a zip model that reads
differently although its checksums hold, a crash, or 10 s or 256 MiB more for one file. The run goes
on after an exception, and keeps one input for each place that raises; a crash or a timeout ends it.
The exit status is not 0 if there was a finding.

atheris 3.0 never frees the result of comparing arrays, so a run on binaries grows by about 15 KB
for each file, and is ended at 3 GiB. Start it again: it goes on from its corpus.

A zip file's checksums would stop nearly every mutation, so it is also kept as its members, one
after another, and zipped again for each run. `FOLDER/TARGET/input` is the file that was last read.
"""

import contextlib
import os
import random
import resource
import subprocess
import sys
import traceback
from pathlib import Path

import atheris

TESTS = Path(__file__).resolve().parent.parent / "test"
sys.path.insert(0, str(TESTS))

with atheris.instrument_imports(include=["opdeps"]):
    import damage

    from opdeps.binary.size import measure
    from opdeps.support.errors import OpdepsError

MEMBER = b"\n--member--\n"
# The seeds of each target.
MODELS = {
    "lite": "v[48].ptl frozen.ptl quantized.ptl",
    "flatbuffer": "flat.ptl *.ff",
    "exported": "*.pt2",
    "executorch": "*.pte",
}
BINARIES = {"elf": "*.so", "macho": "*.dylib *.exe", "objects": "*.[oa]", "package": "*.apk"}
LIMITS = ("-timeout=10", "-rss_limit_mb=3072", "-max_len=100000", "-print_final_stats=1")
MOST_GROWTH = 256 << 20


def make_seeds(target: str, folder: Path) -> list[Path]:
    """In another process, so that torch is not in this one."""
    kind = "models" if target in MODELS else "binaries"
    if not (done := folder / f"{kind}.done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        script = f"import pathlib, damage; damage.save_{kind}(pathlib.Path({str(folder)!r}))"
        subprocess.run([sys.executable, "-W", "ignore", "-c", script], cwd=TESTS, check=True)
        done.touch()
    return [path for glob in (MODELS | BINARIES)[target].split() for path in folder.glob(glob)]


def add_to_corpus(seed: Path, corpus: Path) -> None:
    (corpus / seed.name).write_bytes(data := seed.read_bytes())
    if data.startswith(b"PK"):
        members = damage.unzipped(data).items()
        flat = b"".join(MEMBER + name.encode() + b"\n" + content for name, content in members)
        (corpus / f"{seed.name}.members").write_bytes(flat)


def peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def as_file(data: bytes) -> bytes:
    if not data.startswith(MEMBER):
        return data
    parts = (part.partition(b"\n") for part in data.split(MEMBER)[1:])
    return damage.zipped({name[:200].decode("latin-1"): content for name, _, content in parts})


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """libFuzzer's own mutations mostly move what follows, which breaks every offset at once."""
    chance = random.Random(seed)
    way = chance.random()
    if way < 0.6:
        return damage.mutated(data, chance)
    if way < 0.85 and data:
        at = chance.randrange(len(data))
        old = data[at : at + 64]
        new = atheris.Mutate(old, len(old))
        return data[:at] + new + data[at + len(new) :]
    return bytes(atheris.Mutate(data, max_size))


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in MODELS | BINARIES:
        sys.exit(__doc__)
    target, extra = sys.argv[1], sys.argv[3:]
    home = Path(sys.argv[2], target).resolve()
    corpus, findings, file = (home / name for name in ("corpus", "findings", "input"))
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    seeds = make_seeds(target, built := home.parent / "seeds")
    for seed in seeds:
        add_to_corpus(seed, corpus)
    if target in MODELS:
        intact = list(map(damage.needs, seeds))
    else:
        (home / "arm64.o").write_bytes((built / "arm64.o").read_bytes())  # For the thin archive.
        base = measure.measure(built / "arm64.so", damage.graph(), None)
    is_replay = any(not argument.startswith("-") for argument in extra)
    seen = set()

    def run(data: bytes) -> None:
        file.unlink(missing_ok=True)  # The last one may still be mapped.
        file.write_bytes(as_file(data))
        peak = peak_bytes()
        try:
            with contextlib.suppress(OpdepsError):
                if target in BINARIES:
                    damage.report_size(file, base if sum(data[::7]) % 4 == 0 else None)
                elif (needs := damage.needs(file)) not in intact:
                    assert not data.startswith(b"PK"), f"it needs {needs}"
            assert peak_bytes() - peak < MOST_GROWTH, "memory"
        except Exception as error:
            if is_replay:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            ours = [f for f in frames if f"{os.sep}opdeps{os.sep}" in f.filename] or frames
            name = f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
            name += f"-{error}" * (isinstance(error, AssertionError) and str(error).isalpha())
            if name not in seen:
                seen.add(name)
                (findings / name).write_bytes(data)
                print(f"FINDING {findings / name}\n{traceback.format_exc()}", file=sys.stderr)

    inputs = [] if is_replay else [str(corpus)]
    arguments = [sys.argv[0], *LIMITS, f"-artifact_prefix={findings}/", *extra, *inputs]
    atheris.Setup(arguments, run, custom_mutator=mutate)
    try:
        atheris.Fuzz()
    finally:
        if seen:
            sys.exit(f"{len(seen)} findings are in {findings}")


if __name__ == "__main__":
    main()

"""Fuzzes opdeps's readers of models and of binaries.

    pip install -e '.[dev]' atheris
    python tools/fuzz.py models build/fuzz -max_total_time=300
    python tools/fuzz.py binaries build/fuzz -max_total_time=900
    python tools/fuzz.py binaries build/fuzz build/fuzz/binaries/findings/NAME    # Replays one.

The first run makes its seeds with torch, gcc and zig. Arguments after the folder go to libFuzzer.
A finding is any exception but OpdepsError, a table that does not add up, a crash, 10 s on one file,
or 1 GiB of memory. The run goes on after an exception, and keeps one input for each place that
raises; the others end it. The exit status is not 0 if there was a finding.

A zip file's checksums would stop nearly every mutation, so it is also kept as its members, one
after another, and zipped again for each run. `FOLDER/TARGET/input` is the file that was last read.
"""

import contextlib
import os
import random
import subprocess
import sys
import traceback
from pathlib import Path

import atheris

TESTS = Path(__file__).resolve().parent.parent / "test"
sys.path.insert(0, str(TESTS))

with atheris.instrument_imports(include=["opdeps"]):
    import damage

    from opdeps.errors import OpdepsError
    from opdeps.size import measure

MEMBER = b"\n--member--\n"
TARGETS = ("models", "binaries")
LIMITS = ("-timeout=10", "-rss_limit_mb=1024", "-max_len=100000", "-print_final_stats=1")


def make_seeds(target: str, seeds: Path, corpus: Path) -> None:
    """In another process, so that torch's memory does not count against the limit."""
    for folder in (seeds, corpus):
        folder.mkdir(parents=True, exist_ok=True)
    script = f"import pathlib, damage; damage.save_{target}(pathlib.Path({str(seeds)!r}))"
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], cwd=TESTS, check=True)
    for seed in (path for path in seeds.iterdir() if path.suffix != ".cpp"):
        (corpus / seed.name).write_bytes(data := seed.read_bytes())
        if data.startswith(b"PK"):
            members = damage.unzipped(data).items()
            flat = b"".join(MEMBER + name.encode() + b"\n" + content for name, content in members)
            (corpus / f"{seed.name}.members").write_bytes(flat)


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
    if len(sys.argv) < 3 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    target, extra = sys.argv[1], sys.argv[3:]
    home = Path(sys.argv[2], target).resolve()
    seeds, corpus, findings, file = (home / n for n in ("seeds", "corpus", "findings", "input"))
    if not corpus.is_dir() or not any(corpus.iterdir()):
        make_seeds(target, seeds, corpus)
    findings.mkdir(exist_ok=True)
    base = None
    if target == "binaries":
        (home / "arm64.o").write_bytes((seeds / "arm64.o").read_bytes())  # For the thin archive.
        base = measure.measure(seeds / "arm64.so", damage.network(), None)
    is_replay = any(not argument.startswith("-") for argument in extra)
    seen = set()

    def run(data: bytes) -> None:
        file.unlink(missing_ok=True)  # The last one may still be mapped.
        file.write_bytes(as_file(data))
        try:
            with contextlib.suppress(OpdepsError):
                if target == "models":
                    damage.read_model(file)
                else:
                    damage.report_size(file, base if sum(data) % 4 == 0 else None)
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

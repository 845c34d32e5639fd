"""The names of the shaders that ExecuTorch's generator makes from a folder of templates.

The build compares them with the generator's own, and prunes no shader if they differ.
"""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from opdeps.files import bounded_yaml
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes

_VARIANTS, _FOR_ALL = "shader_variants", "generate_variant_forall"


def names_in(files: Iterable[Path]) -> list[str]:
    """A template with no variants in any YAML file is one shader, of its own name."""
    files = list(files)
    variants = {
        name: [name] for f in files if f.suffix == ".glsl" for name in f.name.split(".")[:1]
    }
    for file in (each for each in files if each.suffix == ".yaml"):
        if _VARIANTS in (text := from_bytes(file.read_bytes())):
            try:
                templates = bounded_yaml.load(file, text).items()
                variants |= {
                    name: [*_variants(each)] for name, each in templates if name in variants
                }
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise OpdepsError(
                    f"{file} does not list a shader's variants ({error!r})"
                ) from error
    return sorted({name for names in variants.values() for name in names})


def in_folder(folder: Path) -> list[str]:
    return names_in(folder.rglob("*"))


def digest(names: Iterable[str]) -> str:
    """What data/generate_shaders.py gives for the same names."""
    return hashlib.sha256(" ".join(sorted(names)).encode()).hexdigest()


def _variants(template: dict[str, Any]) -> Iterator[str]:
    for variant in template[_VARIANTS]:
        parameters = variant.get(_FOR_ALL, template.get(_FOR_ALL)) or {}
        choices = [
            [*_suffixes(name, values)]
            for name, values in parameters.items()
            if name not in variant or _is_combination(name)
        ]
        for suffixes in itertools.product(*choices):
            yield "_".join(filter(None, (variant["NAME"], *suffixes)))


def _is_combination(parameter: str) -> bool:
    return re.fullmatch(r"combination\d*", parameter) is not None


def _suffixes(parameter: str, values: Any) -> Iterator[str]:
    if _is_combination(parameter):
        for each in values["combos"]:
            yield str(
                each.get("suffix", "_".join(filter(None, map(str, each["parameter_values"]))))
            )
        return
    for each in values:
        if "RANGE" in each:
            first, last = map(int, each["RANGE"])
            prefix = f"{each['SUFFIX']}_" if each.get("SUFFIX") else ""
            yield from (f"{prefix}{number}" for number in range(first, last + 1))
        else:
            yield str(each.get("SUFFIX", each["VALUE"]))

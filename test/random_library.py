"""A random operator library, and the graph that it is known to have.

The C++ comes from a grammar, whose rules are in random_grammar/. Its README explains the
notation. Each hole of a rule becomes a Block, and the blocks are the true call graph. A leaf takes
an ATen operator that no other has until they run out, so that a lost hop is not hidden by another.

To read a library: python test/random_library.py SEED FOLDER
"""

import itertools
import random
import re
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

BASE, ROOT = "__BASE__", "__ROOT__"
_GRAMMAR = Path(__file__).with_name("random_grammar")
RULES = {
    kind: rules
    for path in sorted(_GRAMMAR.glob("*.yaml"))
    for kind, rules in yaml.load(path.read_text(), yaml.CSafeLoader).items()
}
_ATEN = RULES.pop("aten")
_OPAQUE = {name for name, rule in RULES["relay"].items() if rule.get("opaque")}
_POOLS = ("stage", "hook")
_HOLE = re.compile(rf"`(?:(dead|maybe|{'|'.join(_POOLS)}) )?(\w+) ?([^`]*)`")
_DEPTH = 4


@dataclass(eq=False)
class Block:
    """Some code. `leaves` maps each operator that it calls to the rules that led there.

    What it `runs` runs whenever it does. What it `may_run` does not, but the manual says that the
    analysis may count it. If it `is_opaque`, the analysis may report it instead of reading it.
    """

    leaves: dict = field(default_factory=dict)
    is_opaque: bool = False
    runs: list = field(default_factory=list)
    may_run: list = field(default_factory=list)

    def blocks(self, *, permitted=False):
        blocks = [self]
        for block in blocks:
            following = block.runs + (block.may_run if permitted else [])
            blocks += [each for each in dict.fromkeys(following) if each not in blocks]
        return blocks

    def reach(self, *, permitted=False):
        blocks = self.blocks(permitted=permitted)
        return {name: trail for block in blocks for name, trail in block.leaves.items()}


@dataclass(eq=False)
class File:
    name: str
    includes: set = field(default_factory=set)
    chunks: list = field(default_factory=list)
    numbers: itertools.count = field(default_factory=itertools.count)

    @property
    def is_header(self):
        return self.name.endswith(".h")

    def suffix(self):
        """Every unit counts from zero, so their private names clash."""
        return f"{next(self.numbers)}{'_' + self.name[:-2] if self.is_header else ''}"


@dataclass(frozen=True)
class Site:
    """Where a hole is. `operator` is the one that is being looked up or registered there."""

    file: File
    block: Block
    depth: int
    trail: tuple
    at_load: bool = False
    operator: str = ""


@dataclass(frozen=True)
class Helper:
    name: str
    file: File
    linkage: str
    block: Block


class Library:
    """`entries` has the block of each operator, and of __BASE__ and __ROOT__."""

    def __init__(self, seed, *, with_every_rule=False):
        self.namespace = f"lib{seed}"
        self.used = Counter()
        self.trails = {}
        self._random = chance = random.Random(seed)
        self._units = [File(f"unit{n}.cpp") for n in range(chance.randint(2, 3))]
        self._headers = [File(f"part{n}.h") for n in range(chance.randint(1, 3))]
        self._pools = {name: Block() for name in _POOLS}
        self._unused_leaves = []
        self._schemas = []
        self._helpers = [self._plan_helper(n) for n in range(chance.randint(3, 7))]
        self.operators = [
            f"{self.namespace}::op{n // 2}{'.other' if n % 2 else ''}"
            for n in sorted(chance.sample(range(12), chance.randint(4, 7)))
        ]
        self.entries = {name: Block() for name in (*self.operators, BASE, ROOT)}
        for number, helper in enumerate(self._helpers):
            body = self._run(Site(helper.file, helper.block, _DEPTH, (helper.name,)))
            helper.file.chunks.append(
                f"{helper.linkage} void {helper.name}(const Tensor& x) {{\n"
                f"if (!is_first_visit({number + 1})) return;\n{body}\n}}"
            )
        for name in list(self.entries):
            self._add_entry(name)
        if with_every_rule:
            self._add_entry(BASE)
            while any(map(self._has_unused_rules, RULES)):
                self.operators.append(f"{self.namespace}::more{len(self.operators)}")
                self._add_entry(self.operators[-1])
        # An address that an initialiser takes may be in any global that it writes, like current().
        for name in (*self.operators, ROOT):
            self.entries[name].may_run += self.entries[BASE].runs
        chance.choice(self._units).chunks.append(
            f"TORCH_LIBRARY({self.namespace}, m) {{\n{''.join(self._schemas)}}}"
        )

    def write(self, folder):
        folder.mkdir(parents=True)
        declarations = "".join(
            f"{helper.linkage} void {helper.name}(const Tensor& x);\n"
            for helper in self._helpers
            if helper.linkage != "static"
        )
        common = (_GRAMMAR / "common.h").read_text().replace("SPACE", self.namespace)
        (folder / "common.h").write_text(common.replace("// HELPERS\n", declarations))
        for file in self._units + self._headers:
            lines = ["#pragma once"] if file.is_header else []
            lines += [f"#include {name}" for name in ('"common.h"', *sorted(file.includes))]
            lines.append(f"namespace {self.namespace} {{")
            lines += [
                f"static void {helper.name}(const Tensor& x);"
                for helper in self._helpers
                if helper.linkage == "static" and helper.file is file
            ]
            (folder / file.name).write_text("\n".join([*lines, *file.chunks, "}\n"]))

    def _add_entry(self, name):
        block, unit = self.entries.setdefault(name, Block()), self._random.choice(self._units)
        site = Site(unit, block, _DEPTH + 1, (name,), name == BASE, name)
        self._expand({BASE: "load", ROOT: "export"}.get(name, "registration"), site)

    def _has_unused_rules(self, kind):
        return not RULES.get(kind, {}).keys() <= self.used.keys()

    def _weight(self, name, rule):
        """Rules that are unused, or that lead to such, come first."""
        kinds = (kind for _, kind, _ in _HOLE.findall(rule.get("use", "")))
        weight = rule.get("weight", 0.2 if rule.get("opaque") else 1)
        if name not in self.used:
            return weight * 1000
        return weight * (30 if any(map(self._has_unused_rules, kinds)) else 1)

    def _plan_helper(self, number):
        linkage = self._random.choice(["extern", "extern", "inline", "static"])
        file = self._random.choice(self._headers if linkage == "inline" else self._units)
        return Helper(f"helper{number}", file, linkage, Block())

    def _run(self, site, _argument=""):
        count = self._random.choice([1, 2, 3] if site.depth >= _DEPTH else [1, 1, 1, 2])
        return "\n".join(f"{{ {self._statement(site)} }}" for _ in range(count))

    def _statement(self, site):
        if self._random.random() < site.depth / _DEPTH - 0.1:
            return self._expand("statement", site)
        roll = self._random.random()
        helpers = [h for h in self._helpers if h.linkage != "static" or h.file is site.file]
        if roll < 0.15 and helpers and not site.at_load:
            helper = self._random.choice(helpers)
            site.block.runs.append(helper.block)
            if helper.linkage == "inline":
                site.file.includes.add(f'"{helper.file.name}"')
            return f"{helper.name}(x);"
        if roll < 0.4:
            return self._look_up(site)
        return f"(void)({self._leaf(site, 'x')});"

    def _look_up(self, site):
        if site.at_load or self._random.random() < 0.5:
            operator = self._take_leaf(lambda leaf: leaf[2])[0][0]
        else:
            operator = self._random.choice(self.operators)
        before, block = self.used.copy(), Block()
        site.block.runs.append(block)
        site = replace(site, block=block)
        statement = self._expand("lookup", replace(site, operator=operator, depth=3))
        rules = self.used - before
        block.is_opaque = not _OPAQUE.isdisjoint(rules)
        self._note(replace(site, trail=(*site.trail, *rules)), operator)
        return statement

    def _leaf(self, site, tensor):
        operators, forms, _ = self._take_leaf(lambda _: True)
        for operator in operators:
            self._note(site, operator)
        form = self._random.choice(forms)
        for name in re.findall(r"at::(?:_ops::)?(\w+?)_?\b", form):
            site.file.includes.add(f"<ATen/ops/{name}.h>")
        return re.sub(r"\bx\b", tensor, form)

    def _take_leaf(self, suits):
        if not any(map(suits, self._unused_leaves)):
            self._unused_leaves += self._random.sample(_LEAVES, len(_LEAVES))
        leaf = next(filter(suits, self._unused_leaves))
        self._unused_leaves.remove(leaf)
        return leaf

    def _note(self, site, operator):
        trail = f"{site.file.name}: {' > '.join(site.trail)}"
        site.block.leaves[operator] = trail
        self.trails.setdefault(operator, []).append(trail)

    def _expand(self, kind, site, argument=""):
        """Apply a random rule of one kind: add its definitions to files, and return its use."""
        rules = {name: rule for name, rule in RULES[kind].items() if _suits(rule, site)}
        if site.depth <= 0:
            rules = {name: rule for name, rule in rules.items() if rule.get("last")} or rules
        weights = [self._weight(name, rule) for name, rule in rules.items()]
        ((name, rule),) = self._random.choices(list(rules.items()), weights)
        self.used[name] += 1
        site = replace(site, depth=site.depth - 1, trail=(*site.trail, name))
        if rule.get("loses_address"):
            outer, site = site.block, replace(site, block=Block())
            outer.runs.append(site.block)
            self.entries[BASE].may_run.append(site.block)
        file = home = site.file
        if "declare" in rule and not file.is_header:
            home = self._random.choice(self._headers)
            file.includes.add(f'"{home.name}"')
        words = self._words(site, home.suffix(), argument)
        if rule.get("looks_up_at_load"):
            self.entries[BASE].may_run.append(Block({site.operator: name}))
        if "declare" in rule:
            home.chunks.append(self._fill(rule["declare"], replace(site, file=home), words))
        if "define" in rule:
            self._define(rule["define"], site, words)
        if "remote" in rule:
            unit = self._random.choice(self._units)
            unit.includes.add(f'"{home.name}"')
            unit.chunks.append(self._fill(rule["remote"], replace(site, file=unit), words))
        if "register" in rule:
            file.chunks.append(self._fill(rule["register"], site, words))
        if "schema" in rule:
            self._schemas.append(self._fill(rule["schema"], site, words) + "\n")
        return self._fill(rule.get("use", ""), site, words)

    def _words(self, site, suffix, argument):
        qualified, _, overload = site.operator.partition(".")
        space, _, base = qualified.partition("::")
        return {
            "$": suffix,
            "ARG": argument,
            "SPACE": space,
            "BASE": base,
            "OVERLOAD": overload,
            "SHORT": site.operator.partition("::")[2],
            "OWN": self.namespace,
        }

    def _define(self, text, site, words):
        if site.file.is_header:
            local, wrapper = "inline", "{}"
        elif not re.search(r"\b(struct|class|union|namespace)\b", text) and self._random.randrange(
            2
        ):
            local, wrapper = "static", "{}"
        else:
            local, wrapper = self._random.choice(["", "inline"]), "namespace {{\n{}\n}}"
        filled = self._fill(text.replace("LOCAL", local), site, words)
        site.file.chunks.append(wrapper.format(filled))

    def _fill(self, text, site, words):
        pattern = r"\$|\b(?:ARG|SPACE|BASE|OVERLOAD|SHORT)\b|\bOWN"
        lines = []
        for line in re.sub(pattern, lambda word: words[word[0]], text).strip().split("\n"):
            filled = _HOLE.sub(lambda hole: self._hole(site, *hole.groups()), line)
            lines.append(filled.replace("\n", " ") if line.startswith("#define") else filled)
        return "\n".join(lines)

    def _hole(self, site, mode, kind, argument):
        block = Block()
        if mode == "maybe":
            site.block.may_run.append(block)
        elif mode != "dead":
            site.block.runs.append(block)
        if mode in self._pools:
            self._pools[mode].may_run.append(block)
            site.block.may_run.append(self._pools[mode])
        site = replace(site, block=block, trail=(*site.trail, f"({mode})") if mode else site.trail)
        if mode in ("dead", "maybe"):
            site = replace(site, depth=min(site.depth, 1))
        if kind == "run":
            return self._run(site)
        if kind == "leaf":
            return self._leaf(site, argument)
        if kind == "ones":
            self._note(site, "aten::ones")
            return "at::ones({2})"
        if kind == "other":  # A decoy name, in the same place as a real one.
            operator = self._take_leaf(lambda leaf: leaf[2])[0][0]
            overload = site.operator.partition(".")[2]
            self._note(site, f"{operator}.{overload}" if overload else operator)
            return f'"{operator}"'
        return self._expand(kind, site, argument)


def _suits(rule, site):
    if site.at_load and rule.get("after_load"):
        return False
    return site.operator.startswith("aten::") or not rule.get("looks_up_at_load")


def _leaves():
    """For each: the operators, the ways to write it, and whether it is a plain Tensor(Tensor)."""
    for name in _ATEN["unary"].split():
        forms = [f"x.{name}()", f"at::{name}(x)", f"at::_ops::{name}::call(x)"]
        yield [f"aten::{name}"], forms, True
        yield [f"aten::{name}_"], [f"x.{name}_()"], False
    for name in _ATEN["binary"].split():
        yield [f"aten::{name}"], [f"x.{name}(x)", f"at::{name}(x, x)"], False
    for name, symbol in _ATEN["overloaded"].items():
        for overload, other in (("Tensor", "x"), ("Scalar", "2")):
            forms = [f"x.{name}({other})", f"at::{name}(x, {other})", f"(x {symbol} {other})"]
            yield [f"aten::{name}.{overload}"], forms, False
    for form, names in _ATEN["special"].items():
        yield [f"aten::{name}" for name in names], [form], False


_LEAVES = list(_leaves())

if __name__ == "__main__":
    library = Library(int(sys.argv[1]))
    library.write(Path(sys.argv[2]))
    print(yaml.safe_dump({name: block.reach() for name, block in library.entries.items()}))

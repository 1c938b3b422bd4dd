"""The code's folders include each other one way only."""

import re

from conftest import ROOT

LAYERS = [
    ["include/tessera"],
    ["src/base"],
    ["src/physics"],
    ["src/formula"],
    ["src/model"],
    ["src/pass"],
    ["io", "decomp"],
    ["src/cpu", "gpu"],
    ["src/engine"],
    ["src/cli"],
    ["src/api"],
]


def test_a_folder_includes_only_those_below_it():
    below = set()
    for layer in LAYERS:
        for folder in map(ROOT.joinpath, layer):
            for path in folder.iterdir():
                included = set(re.findall(r'^#include "(\w+)/', path.read_text(), re.M))
                assert included <= below | {folder.name}, path
        below |= {name.split("/")[-1] for name in layer}
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} <= below


def test_the_program_knows_only_the_public_header():
    assert re.findall(r'#include "(.*)"', (ROOT / "src/main.c").read_text()) == ["tessera.h"]

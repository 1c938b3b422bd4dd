"""The code's folders include each other one way only, and its upper files call each other so."""

import re
from collections import Counter
from graphlib import TopologicalSorter

import pytest
from conftest import ROOT

# A folder's subfolders belong to its layer. Folders in one layer do not include each other.
LAYERS = [
    ["include/tessera"],
    ["src/base"],
    ["src/physics"],
    ["src/formula"],
    ["src/system"],
    ["src/kernels"],
    ["src/model"],
    ["src/backend"],
    ["io", "decomp"],
    ["src/cpu", "gpu"],
    ["src/setup"],
    ["src/plan"],
    ["src/forces"],
    ["src/integrate"],
    ["src/engine"],
    ["src/run"],
    ["src/options"],
    ["src/api", "src/cli"],
]


def sources_in(*folders):
    found = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    assert found
    return found


def test_a_folder_includes_only_those_below_it():
    below = set()
    for layer in LAYERS:
        for folder in layer:
            for path in sources_in(folder):
                included = set(re.findall(r'^#include "(\w+)/', path.read_text(), re.M))
                assert included <= below | {folder.split("/")[-1]}, path
        below |= {name.split("/")[-1] for name in layer}
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} <= below


def test_no_folder_has_many_files():
    counts = Counter(path.parent for path in sources_in("src", "io", "decomp", "gpu"))
    assert {folder: count for folder, count in counts.items() if count > 30} == {}


def test_only_the_engine_sees_inside_a_simulation():
    for path in sources_in("src", "io", "decomp", "gpu"):
        if '#include "engine/parts.h"' in path.read_text():
            assert path.suffix == ".c"
            assert path.is_relative_to(ROOT / "src/engine")


@pytest.mark.parametrize("folder", ["forces", "integrate", "engine"])
def test_no_files_call_each_other_in_a_circle(folder):
    code = {
        path: re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
        for path in sources_in(f"src/{folder}")
        if path.suffix == ".c"
    }
    home = {
        name: path
        for path, text in code.items()
        for name in re.findall(r"^(?!static)\w[\w *]*?\b(tes_\w+)\(", text, re.M)
    }
    calls = {
        path: {home[name] for name in re.findall(r"\btes_\w+", text) if name in home} - {path}
        for path, text in code.items()
    }
    assert any(calls.values())
    TopologicalSorter(calls).prepare()  # Raises a CycleError that names the files.


def test_the_program_knows_only_the_public_header():
    assert re.findall(r'#include "(.*)"', (ROOT / "src/main.c").read_text()) == ["tessera.h"]


def test_the_headers_that_nvrtc_reads_need_none_of_the_systems():
    """It has none, and base/portable.h stands in for them."""
    waiting, seen = ["kernels/topology.h"], {"base/portable.h"}
    while waiting:
        seen.add(name := waiting.pop())
        text = (ROOT / "src" / name).read_text()
        assert "#include <" not in text, name
        waiting += set(re.findall(r'^#include "(.*)"', text, re.M)) - seen

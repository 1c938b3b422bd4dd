"""The manual's links lead somewhere, and it names every option."""

import re

from conftest import ROOT, call

PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_file_and_its_heading():
    for page, text in PAGES.items():
        prose = re.sub(r"```.*?```", "", text, flags=re.S)
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors_of(PAGES[target]), (
                f"{page.name}: {name}#{anchor}"
            )


def test_every_option_is_in_the_manual():
    named = set(re.findall(r"--[a-z-]+", "".join(PAGES.values())))
    for command in "energy", "run", "minimize", "bench", "plan", "links":
        shown = call(command, "--help").stdout
        options = set(re.findall(r"^  (--[a-z-]+)", shown, re.M))
        assert options
        assert options <= named

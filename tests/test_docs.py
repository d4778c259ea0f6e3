"""Every Python example in the README and the manual runs, one namespace for each page."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ipmkit

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTRAS = ("torch", "dask", "bokeh")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "example"}
    for source in examples(page):
        for extra in EXTRAS:
            if re.search(rf"\b(import|from) {extra}\b", source):
                pytest.importorskip(extra)
        if source.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(source, namespace, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert runner.run(test, clear_globs=False).failed == 0
            namespace = test.globs
        else:
            exec(compile(source, page.name, "exec"), namespace)


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    listed = {line.rpartition(".")[2] for line in re.findall(r"^::: (.*)", reference, re.M)}
    assert set(ipmkit.__all__) <= listed


def test_the_demo_prints_a_verdict(tmp_path):
    command = [sys.executable, ROOT / "examples" / "penguins.py"]
    assert "changed" in subprocess.check_output(command, cwd=tmp_path, text=True).lower()

import re

import pytest

from frigid.service import DEFAULT_ADDRESS
from frigid.service.server import serving
from samples import ROOT

PAGES = [ROOT / "README.md", ROOT / "bundles/starter/README.md", *ROOT.glob("docs/*.md")]


@pytest.mark.parametrize("page", ["docs/python.md", "docs/grpc.md", "README.md"])
def test_the_examples_run(page, starter, monkeypatch, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    monkeypatch.chdir(ROOT)
    with serving(starter, "127.0.0.1:0") as address:
        exec(code.replace(DEFAULT_ADDRESS, address), {})
    assert "caffeine" in capsys.readouterr().out


def test_links_lead_to_files():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page, link)

import re
from pathlib import Path

import pytest

from docs import make_params
from foldwise.core.params import Params, every_key
from foldwise.project.params_file import read_params

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_params_reference_is_in_step_with_the_code():
    assert make_params.PAGE.read_text(encoding="utf-8") == make_params.page(), "Run `make docs`."


def test_every_key_has_a_meaning():
    assert [key for key, field in every_key() if not field.description] == []


def test_the_template_shows_the_defaults():
    params = read_params(ROOT / "params.yaml")
    least = {"path": params.data.path, "target": params.data.target}
    assert params == Params(data=least, families={name: {} for name in params.families})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_keys_that_a_page_names_exist(page):
    known = {".".join(key.split(".")[:2]) for key, _ in every_key()}
    sections = "|".join(set(Params.model_fields) - {"families", "model"})  # `model.` starts Python too
    named = re.findall(
        rf"`((?:{sections})\.(?!(?:py|md|json|csv|html)\b)[a-z_]+\b)", page.read_text(encoding="utf-8")
    )
    assert sorted(set(named) - known) == []

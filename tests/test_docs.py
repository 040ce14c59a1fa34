import re
import runpy
import sys

import pytest

from ensembench.config.load import load_study
from ensembench.models.check import check_study


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), flags=re.DOTALL)


def test_the_generated_pages_are_current(repository):
    for path, page in runpy.run_path(str(repository / "scripts/write_reference.py"))["PAGES"].items():
        assert (repository / path).read_text() == page(), "Run `make reference`."


def test_every_link_between_pages_leads_somewhere(repository):
    for page in [*repository.glob("*.md"), *repository.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_example_of_models_is_a_valid_study(repository, tmp_path):
    example = blocks(repository / "docs/models.md", "yaml")[0]
    (tmp_path / "s.yaml").write_text("datasets: {d: {source: iris}}\n" + example)
    study = load_study([tmp_path / "s.yaml"])
    check_study(study)
    assert len(study.models) == 5


@pytest.mark.slow
def test_the_tutorial_works_from_a_wheel_outside_the_checkout(repository, new_project):
    builder, user = new_project(), new_project()
    uv = (sys.executable, "-m", "uv")
    builder.call(*uv, "build", "--quiet", "--wheel", "--out-dir", ".", repository)
    builder.call(*uv, "venv", "--quiet", "--python", sys.executable, "env")
    wheel, lock = next(builder.folder.glob("*.whl")), repository / "requirements.lock"
    builder.call(
        *uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", "env", "--constraint", lock, wheel
    )
    user.env["PATH"] = f"{builder / 'env/bin'}:/usr/bin:/bin"
    said = user.call("bash", "-euc", "".join(blocks(repository / "docs/tutorial.md", "sh")))
    assert said.count("to fit, new: baseline") == 1
    assert " to fit, " not in said.partition("Cloning into")[2]
    assert "Cloning into" in said
    assert "same predictions" in said
    assert len((user / "shop/predictions.csv").read_text().splitlines()) == 101

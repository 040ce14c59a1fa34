import ast
import graphlib
import subprocess
import sys

import pytest

LAYERS = (
    *("errors", "store", "config", "data", "splits", "metrics", "features", "models", "decisions"),
    *("ensembles", "scoring", "report", "serving", "pipeline", "execution"),
    *("project", "workflow", "api", "cli"),
)
ENTRY_POINTS = {"__init__", "__main__"}


@pytest.fixture(scope="module")
def imports(repository):
    """Each module's imports from the package, those inside functions included."""
    source = repository / "src"
    files = {
        ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (source / "ensembench").rglob("*.py")
    }

    def imported(node):
        if isinstance(node, ast.Import):
            return [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            return [member if member in files else node.module for member in members]
        return []

    return {
        module: {name for node in ast.walk(ast.parse(path.read_text())) for name in imported(node)}
        & (files.keys() - {module})
        for module, path in files.items()
    }


def test_imports_point_down_the_layers(imports):
    def layer(module):
        top = (module + ".__init__").split(".")[1]
        return len(LAYERS) if top in ENTRY_POINTS else LAYERS.index(top)

    upward = [(module, used) for module in imports for used in imports[module] if layer(used) > layer(module)]
    assert len(imports) > 50
    assert not upward


def test_no_modules_import_one_another_in_a_circle(imports):
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_errors_is_the_only_loose_module(repository):
    assert {path.stem for path in (repository / "src/ensembench").glob("*.py")} == {"errors", *ENTRY_POINTS}


def test_reading_a_study_and_starting_the_command_line_load_no_numerical_library():
    program = (
        "import sys, ensembench.cli.main, ensembench.config.load;"
        "print(sorted({'numpy', 'pandas', 'sklearn', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"

import subprocess
import sys
from pkgutil import resolve_name

from sklearn.linear_model import Ridge

from ensembench.store import objects

NOTEBOOK = """
from ensembench.store.objects import save
{above}
SCALE = {scale}
class Mine:
    def __init__(self):
        self.change = lambda X: X + 1
    def fit(self, X, y):
        return SCALE * {factor}
print(save(Mine()))
"""


def test_a_notebooks_class_keeps_its_key_until_what_it_does_changes():
    def path(above="", scale=1, factor=2):
        code = NOTEBOOK.format(above=above, scale=scale, factor=factor)
        return subprocess.check_output([sys.executable, "-c", code], text=True).strip()

    first = path()
    assert first == path(above="\n# Moved down.\n")
    assert len({first, path(scale=3), path(factor=5)}) == 3
    assert resolve_name(first)().fit(None, None) == 2


def test_each_use_of_an_estimator_gets_a_fresh_copy_with_its_params():
    make = resolve_name(objects.save(Ridge(alpha=3, tol=0.5)))
    assert (make(alpha=7).alpha, make(alpha=7).tol, make().alpha) == (7, 0.5, 3)

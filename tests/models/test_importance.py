import numpy as np
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge

from ensembench.config.metrics import Metric
from ensembench.models.analyses import importance


def test_permutation_importance_matches_scikit_learn_and_moves_a_category_whole(lab):
    rng = np.random.default_rng(0)
    category, numbers = rng.integers(3, size=1500), rng.normal(size=(1500, 3))
    target = np.array([0.0, 4, -4])[category] + numbers @ [2, 1, 0]
    table = lab.table(np.column_stack([category, numbers]), target, [3, 0, 0, 0])
    split = lab.thirds(table)
    (ours,) = importance(lab.recipe(table, "linear"), table, [split], Metric("rmse"), 25)

    class OneHotRidge(Ridge):
        def predict(self, X):
            return super().predict(one_hot(X))

    def one_hot(X):
        return np.column_stack([np.eye(3)[X[:, 0].astype(int)], X[:, 1:]])

    model = OneHotRidge().fit(one_hot(table.values[split.train]), target[split.train])
    rows = table.values[split.test], target[split.test]
    theirs = permutation_importance(
        model, *rows, scoring="neg_root_mean_squared_error", n_repeats=25, random_state=0
    )
    assert ours.importance.permutation.shape == (25, 4)
    np.testing.assert_allclose(ours.importance.permutation.mean(axis=0), theirs.importances_mean, atol=0.1)

"""Five tree-based models, the votes and an out-of-fold stack, in scikit-learn's own cross-validation."""

import json
import sys
from pathlib import Path

import pandas as pd
from sklearn import ensemble, linear_model, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

path, target, task = sys.argv[1:]
X = pd.read_csv(path, keep_default_na=False, na_values=[""])
y = X.pop(target)
classifies = task == "classification"
suffix = "Classifier" if classifies else "Regressor"
words = list(X.select_dtypes(exclude="number"))
encoder = make_column_transformer(
    (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1), words),
    remainder=SimpleImputer(strategy="median"),
)
Tree = getattr(tree, f"DecisionTree{suffix}")
members = {
    "tree": Tree(random_state=0),
    "bagging": getattr(ensemble, f"Bagging{suffix}")(n_estimators=50, random_state=0),
    "random_forest": getattr(ensemble, f"RandomForest{suffix}")(
        max_features="sqrt" if classifies else 0.33, random_state=0
    ),
    "adaboost": getattr(ensemble, f"AdaBoost{suffix}")(random_state=0),
    "gbdt": getattr(ensemble, f"HistGradientBoosting{suffix}")(
        max_iter=500,
        early_stopping=True,
        categorical_features=list(range(len(words))) or None,
        random_state=0,
    ),
}
named = list(members.items())
if classifies:
    combined = {
        f"{voting}_vote": ensemble.VotingClassifier(named, voting=voting) for voting in ("hard", "soft")
    }
    combined["stacking"] = ensemble.StackingClassifier(named, linear_model.LogisticRegression(max_iter=300))
    y = pd.factorize(y)[0]
else:
    combined = {"soft_vote": ensemble.VotingRegressor(named), "stacking": ensemble.StackingRegressor(named)}
folds = (StratifiedKFold if classifies else KFold)(5, shuffle=True, random_state=0)
scoring = "accuracy" if classifies else "neg_root_mean_squared_error"
scores = {
    name: abs(
        cross_validate(make_pipeline(encoder, model), X, y, cv=folds, scoring=scoring, n_jobs=2)[
            "test_score"
        ].mean()
    )
    for name, model in (members | combined).items()
}
Path("scores.json").write_text(json.dumps(scores))

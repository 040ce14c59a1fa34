# The textbook experiments on ensembles. It needs no network. Each dataset picks its models.
name: classics
description: The textbook experiments on ensembles, each with an interval and a test. Not all of them hold up.
seed: 56

datasets:
  forest_on_moons:
    description: Does a forest of 500 shallow trees draw a better boundary than one of them?
    source: moons
    params: {n_samples: 500, noise: 0.3, random_state: 56}
    split: &five_folds {repeats: 1, validation: 0}
    models: [shallow_tree, shallow_forest]
    ensembles: []
    analyses: []
  forest_on_noise:
    description: The same two models with the noise raised to 10, far more than the size of the moons.
    source: moons
    params: {n_samples: 500, noise: 10, random_state: 56}
    split: *five_folds
    models: [shallow_tree, shallow_forest]
    ensembles: []
    analyses: []
  boosted_svm:
    description: Five rounds of a weak SVM. Each multiplies the weight of its mistakes by 1 + the learning rate.
    source: moons
    params: {n_samples: 500, noise: 0.5, random_state: 56}
    split: *five_folds
    models: [boosted_svm]
    ensembles: []
    analyses: []
  residuals:
    description: Three trees on y = 2x³ + noise, each fitted to what the ones before it left over.
    source: cubic
    params: {n_samples: 200}
    split: *five_folds
    models: [depth_4_tree, three_residual_trees]
    ensembles: []
    analyses: []
  bagging_on_iris:
    description: Does bagging help a stable learner (kNN) as much as an unstable one (a tree)? Only the sepals are used.
    source: iris
    drop: [petal length (cm), petal width (cm)]
    split: {test: 0.25, repeats: 20, validation: 0}
    models: [knn, tree, bagged_knn, bagged_tree]
    ensembles: []
    analyses: []
  samme:
    description: AdaBoost with 200 stumps at rate 0.5, voting with labels (SAMME) or with probabilities (SAMME.R).
    source: hastie
    params: {n_samples: 2000}
    split: *five_folds
    models: [stump, tree, stumps]
    ensembles: []
    analyses: []
  early_stopping:
    description: Depth-2 boosting, stopped at the best of 120 rounds or after 5 rounds without progress.
    source: cubic
    params: {n_samples: 200}
    split: *five_folds
    models: [best_of_120, patience_5]
    ensembles: []
    analyses: []
  boosting_on_boston:
    description: Training and test R² of boosting with 50 trees, and with far fewer and far more.
    source: boston
    metric: r2
    split: {test: 0.25, repeats: 10, validation: 0}
    models: [tree, boosted_trees]
    ensembles: []
    analyses: []
  depth:
    description: How a tree's bias and variance trade places as it gets deeper.
    source: friedman
    split: *five_folds
    models: [tree_by_depth]
    ensembles: []
    analyses: [bias_variance]
  bias_and_variance:
    description: Which part of a tree's error does bagging remove, and which does boosting?
    source: friedman
    split: *five_folds
    models: [tree, bagging, boosting]
    ensembles: []
    analyses: [bias_variance, learning_curve]
  regularisation:
    description: XGBoost's two penalties, on leaf values (reg_lambda) and on each split (gamma).
    source: friedman
    params: {noise: 3}
    split: *five_folds
    models: [xgboost]
    ensembles: []
    analyses: []
  combiners:
    description: Every way to combine four sound models.
    source: breast_cancer
    split: {validation: 0.3}
    models: [forest, linear, knn, svm]
    analyses: []
  combiners_with_a_bad_member:
    description: The same, with a fifth member that guesses at random and is always sure.
    source: breast_cancer
    split: {validation: 0.3}
    models: [forest, linear, knn, svm, guesser]
    analyses: []
  label_noise:
    description: A forest of full trees with a fifth of the labels changed at random, test labels included.
    source: moons
    params: {n_samples: 500, noise: 0.2, random_state: 56}
    label_noise: 0.2
    split: *five_folds
    models: [tree, forest, shallow_forest]
    ensembles: []
    analyses: []
  random_column:
    description: How much importance does a forest give to a column of random numbers?
    source: diabetes
    random_column: true
    split: *five_folds
    models: [forest]
    ensembles: []
    analyses: [importance]

models:
  tree: {kind: tree}
  stump: {kind: tree, params: {max_depth: 1}}
  shallow_tree: {kind: tree, params: {max_depth: 3, min_samples_leaf: 8}}
  depth_4_tree: {kind: tree, params: {max_depth: 4}}
  tree_by_depth: {kind: tree, grid: {max_depth: [1, 2, 3, 4, 6, 8, 12]}}
  knn: {kind: knn}
  linear: {kind: linear}
  svm: {kind: svm}
  guesser: {kind: sklearn.dummy.DummyClassifier, params: {strategy: stratified}}

  bagging: {kind: bagging}
  bagged_knn: {kind: bagging, base: {kind: knn}, params: {n_estimators: 100}}
  bagged_tree: {kind: bagging, params: {n_estimators: 100}}
  forest: {kind: random_forest}
  shallow_forest: {kind: random_forest, params: {n_estimators: 500, max_depth: 3, min_samples_leaf: 8}}

  boosted_svm:
    kind: adaboost
    base: {kind: svm, params: {C: 0.05}}
    params: {n_estimators: 5, algorithm: plain}
    grid: {learning_rate: [0.2, 0.5]}
  stumps:
    kind: adaboost
    base: {kind: tree, params: {max_depth: 1}}
    params: {n_estimators: 200, learning_rate: 0.5}
    grid: {algorithm: [SAMME, SAMME.R]}
  three_residual_trees:
    kind: gbdt_exact
    params: {n_estimators: 3, max_depth: 4, learning_rate: 1.0, init: zero}
    early_stopping: false
  best_of_120: {kind: gbdt_exact, params: {n_estimators: 120, max_depth: 2}, early_stopping: best_round}
  patience_5: {kind: gbdt_exact, params: {n_estimators: 120, max_depth: 2}, patience: 5}
  boosting: {kind: gbdt_exact, params: {n_estimators: 100}, early_stopping: false}
  boosted_trees:
    kind: gbdt_exact
    early_stopping: false
    grid: {n_estimators: [2, 5, 15, 50, 150, 500]}
  xgboost:
    kind: xgboost
    grid: {reg_lambda: [0, 10, 100], gamma: [0, 30, 300]}

ensembles:
  hard_vote: {kind: hard_vote}
  soft_vote: {kind: soft_vote}
  median: {kind: median}
  weighted_vote: {kind: weighted_vote}
  rank_average: {kind: rank_average}
  zscore_average: {kind: zscore_average}
  minmax_average: {kind: minmax_average}
  stacking: {kind: stacking}
  greedy: {kind: greedy}

analyses: [bias_variance, learning_curve, importance]

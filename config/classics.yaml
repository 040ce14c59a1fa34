# The textbook experiments on ensembles. It needs no network. Each dataset asks a question, and picks its models.
name: classics
description: The textbook experiments on ensembles, each answered from its results. Not all of them hold up.
seed: 56

datasets:
  forest_on_moons:
    description: These are the textbook's settings. Trees of depth 3 vary little, so a forest has little to average away.
    question:
      text: Does a forest of 500 shallow trees draw a better boundary than one of them?
      compare: [[shallow_forest, shallow_tree]]
      figures: [surfaces, scores]
    source: moons
    params: &moons {n_samples: 500, noise: 0.3, random_state: 56}
    split: &five_folds {repeats: 1, validation: 0}
    models: [shallow_tree, shallow_forest]
    ensembles: []
    analyses: []

  bagging_on_moons:
    description: The same rows. A full tree follows the noise, and that is what bagging averages away.
    question:
      text: Does bagging help a tree that is grown in full?
      compare: [[bagged_tree, tree]]
      figures: [surfaces, train-test]
    source: moons
    params: *moons
    split: {repeats: 3, validation: 0}
    models: [tree, bagged_tree]
    ensembles: []
    analyses: []

  forest_on_noise:
    description: The noise is raised to 10, far more than the size of the moons.
    question:
      text: Do the boundaries that models draw through noise mean anything?
      compare: [[shallow_forest, baseline], [shallow_tree, baseline]]
      figures: [surfaces, scores]
    source: moons
    params: {n_samples: 500, noise: 10, random_state: 56}
    split: *five_folds
    models: [shallow_tree, shallow_forest]
    ensembles: []
    analyses: []

  boosted_svm:
    description: >-
      Each round multiplies the weight of its mistakes by 1 + the learning rate. The textbook's SVM (C = 0.05)
      is too stiff to follow them: its boundary hardly moves, and then it gives up. One with C = 1 chases them.
    question:
      text: What do five rounds of AdaBoost do to an SVM?
      figures: [rounds]
    source: moons
    params: {n_samples: 500, noise: 0.5, random_state: 56}
    split: *five_folds
    models: [stiff_svm, supple_svm]
    ensembles: []
    analyses: []

  residuals:
    description: >-
      The rows follow y = 2x³ plus noise. With the textbook's depth of 4 the first tree already fits, and the next two
      fit the noise. Trees of depth 2 leave something for the next round to mend.
    question:
      text: Does a tree that is fitted to the residuals mend what the trees before it left?
      compare: [[four_shallow_rounds, depth_2_tree], [three_deep_rounds, depth_4_tree]]
      figures: [rounds]
    source: cubic
    params: {n_samples: 200}
    split: {repeats: 3, validation: 0}
    models: [depth_2_tree, four_shallow_rounds, depth_4_tree, three_deep_rounds]
    ensembles: []
    analyses: []

  bagging_on_iris:
    description: These are the textbook's settings, with the sepals alone. Its 150 rows are too few to be sure of a small gain.
    question:
      text: Does bagging help a stable learner (kNN) as much as an unstable one (a tree)?
      compare: [[bagged_tree, tree], [bagged_knn, knn]]
      figures: [scores, surfaces]
    source: iris
    drop: [petal length (cm), petal width (cm)]
    split: {test: 0.25, repeats: 20, validation: 0}
    models: [knn, tree, bagged_knn, bagged_tree]
    ensembles: []
    analyses: []

  bagging_on_curves:
    description: The same four models, on 500 rows whose target is a curved function of five of their ten columns.
    question:
      text: With more rows, which of the two does bagging help?
      compare: [[bagged_tree, tree], [bagged_knn, knn]]
      figures: [scores, train-test]
    source: friedman
    split: *five_folds
    models: [knn, tree, bagged_knn, bagged_tree]
    ensembles: []
    analyses: []

  samme:
    description: AdaBoost with 200 stumps at a rate of 0.5.
    question:
      text: Do stumps do better voting with probabilities (SAMME.R) than with labels (SAMME)?
      compare: [["stumps[algorithm=SAMME.R]", "stumps[algorithm=SAMME]"], ["stumps[algorithm=SAMME]", tree]]
      figures: [growth, scores]
    source: hastie
    params: {n_samples: 2000}
    split: *five_folds
    models: [stump, tree, stumps]
    ensembles: []
    analyses: []

  early_stopping:
    description: Boosting with trees of depth 2, kept at the best of 120 rounds, or stopped after 5 rounds without progress.
    question:
      text: When does boosting stop gaining, and can it tell?
      figures: [stopping, surfaces]
    source: cubic
    params: {n_samples: 200}
    split: *five_folds
    models: [best_of_120, patience_5]
    ensembles: []
    analyses: []

  boosting_on_boston:
    description: The textbook reports an R² of 0.96 on training rows and 0.93 on test rows for 50 trees, from one split.
    question:
      text: How many trees does boosting need on Boston housing?
      compare:
        - ["boosted_trees[n_estimators=50]", "boosted_trees[n_estimators=15]"]
        - ["boosted_trees[n_estimators=500]", "boosted_trees[n_estimators=50]"]
      figures: [sweep, train-test]
    source: boston
    metric: r2
    split: {test: 0.25, repeats: 10, validation: 0}
    models: [tree, boosted_trees]
    ensembles: []
    analyses: []

  depth:
    question:
      text: How do a tree's bias and variance trade places as it gets deeper?
      figures: [sweep-parts, sweep]
    source: friedman
    split: *five_folds
    models: [tree_by_depth]
    ensembles: []
    analyses: [bias_variance]

  bias_and_variance:
    question:
      text: Which part of a tree's error does bagging remove, and which does boosting?
      figures: [bias-variance, learning]
    source: friedman
    split: *five_folds
    models: [tree, bagging, boosting]
    ensembles: []
    analyses: [bias_variance, learning_curve]

  regularisation:
    description: One penalty is on the leaves' values (reg_lambda), and the other on each split (gamma).
    question:
      text: How much do XGBoost's two penalties matter?
      figures: [sweep, scores]
    source: friedman
    params: {noise: 3}
    split: *five_folds
    models: [xgboost]
    ensembles: []
    analyses: []

  combiners:
    question:
      text: Does combining four sound models beat a good one of them?
      compare: [[soft_vote, linear], [stacking, linear]]
      figures: [scores, error-correlation]
    source: breast_cancer
    metric: brier
    calibrate: false
    split: &to_combine {repeats: 3, validation: 0.3}
    models: [forest, linear, knn, svm]
    analyses: []

  combiners_with_a_bad_member:
    description: The same, with a fifth member that guesses at random and is always sure. Nothing is calibrated, which would hide its harm.
    question:
      text: Which way of combining survives a bad member?
      compare: [[stacking, soft_vote], [median, soft_vote]]
      figures: [weights, scores]
    source: breast_cancer
    metric: brier
    calibrate: false
    split: *to_combine
    models: [forest, linear, knn, svm, guesser]
    analyses: []

  label_noise:
    description: A fifth of the labels are changed at random, test labels included.
    question:
      text: Does a forest of full trees withstand wrong labels?
      compare: [[forest, tree], [forest, shallow_forest]]
      figures: [surfaces, train-test]
    source: moons
    params: {n_samples: 500, noise: 0.2, random_state: 56}
    label_noise: 0.2
    split: *five_folds
    models: [tree, forest, shallow_forest]
    ensembles: []
    analyses: []

  random_column:
    question:
      text: How much importance does a forest give to a column of random numbers?
      figures: [importance, train-test]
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
  depth_2_tree: {kind: tree, params: {max_depth: 2}}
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

  stiff_svm:
    kind: adaboost
    base: {kind: svm, params: {C: 0.05}}
    params: {n_estimators: 5, algorithm: plain, learning_rate: 0.5}
  supple_svm:
    kind: adaboost
    base: {kind: svm, params: {C: 1}}
    params: {n_estimators: 5, algorithm: plain, learning_rate: 1}
  stumps:
    kind: adaboost
    base: {kind: tree, params: {max_depth: 1}}
    params: {n_estimators: 200, learning_rate: 0.5}
    grid: {algorithm: [SAMME, SAMME.R]}
  three_deep_rounds:
    kind: gbdt_exact
    params: {n_estimators: 3, max_depth: 4, learning_rate: 1.0, init: zero}
    early_stopping: false
  four_shallow_rounds:
    kind: gbdt_exact
    params: {n_estimators: 4, max_depth: 2, learning_rate: 1.0, init: zero}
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

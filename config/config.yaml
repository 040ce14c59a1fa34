# The default study. It needs no network. Every setting is described in docs/config.md.
name: default
description: The classic ensembles against a single tree, on six small public tables.
seed: 0

datasets:
  breast_cancer: {source: breast_cancer}
  wine: {source: wine}
  digits: {source: digits}
  penguins: {source: penguins}
  diabetes: {source: diabetes}
  boston: {source: boston}

models:
  tree: {kind: tree}
  bagging: {kind: bagging}
  random_forest: {kind: random_forest}
  extra_trees: {kind: extra_trees}
  adaboost: {kind: adaboost, base: {kind: tree, params: {max_depth: 2}}, params: {n_estimators: 100}}
  gbdt: {kind: gbdt}
  linear: {kind: linear}

# With no `ensembles`, each table gets votes, a stack and greedy selection over these models.

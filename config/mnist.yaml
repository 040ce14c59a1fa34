# Voting and stacking on MNIST, after the exercises in chapter 7 of Géron's Hands-On Machine Learning.
# The four files (11 MB) are downloaded, unless they are already somewhere under data/raw/.
name: mnist
description: Three members on 50,000 images, combined on 10,000 more, and scored on the official test set.
seed: 42

datasets:
  mnist: {source: mnist}

split:
  validation: 10000

models:
  random_forest: {kind: random_forest}
  extra_trees: {kind: extra_trees}
  svm: {kind: svm}

ensembles:
  hard_vote: {kind: hard_vote}
  soft_vote: {kind: soft_vote}
  stacking:
    kind: stacking
    inputs: labels
    blender: {kind: random_forest, params: {n_estimators: 500}}

datasets:
  iris: {source: iris, drop: [sepal width (cm)]}
split: {folds: 2, repeats: 1}
models:
  linear: {kind: linear}
  svm: {kind: svm}
ensembles:
  stacking: {kind: stacking}

import numpy as np
from sklearn.linear_model import LogisticRegression


def shortfall(truth, raw):
    weight = np.where(raw < truth, 3.0, 1.0)
    return weight * (raw - truth), weight


def logistic(truth, raw):
    p = 1 / (1 + np.exp(-raw))
    return p - truth, p * (1 - p)


class Eager(LogisticRegression):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.2).astype(int)

"""The public tables on which the portfolio is chosen. The comparison with AutoGluon uses none of them."""

import numpy as np
import pandas as pd
from tables import PMLB, PYCARET, SKRUB, Source

from ensembench.data.table import Feature, Table

SOURCES = {
    "adult": Source("tables/adult.csv.gz", "income"),
    "california": Source("tables/california_housing.csv.gz", "median_house_value", True),
    "letters": Source("tables/LetterRecognition.csv.gz", "lettr"),
    "vehicle": Source("tables/Vehicle.csv.gz", "Class"),
    "payments": Source("larger/open_payments.csv.gz", "status", text=("manufacturer", "device")),
    "magic": Source(PMLB.format("magic")),
    "phoneme": Source(PMLB.format("phoneme")),
    "spambase": Source(PMLB.format("spambase")),
    "churn": Source(PMLB.format("churn")),
    "wine": Source(PMLB.format("wine_quality_white")),
    "segments": Source(PMLB.format("segmentation")),
    "zernike": Source(PMLB.format("mfeat_zernike")),
    "houses": Source(PMLB.format("574_house_16H"), regression=True),
    "cpu": Source(PMLB.format("197_cpu_act"), regression=True),
    "pol": Source(PMLB.format("201_pol"), regression=True),
    "wind": Source(PMLB.format("503_wind"), regression=True),
    "grid": Source(PYCARET.format("electrical_grid.csv"), "stabf"),
    "default": Source(PYCARET.format("credit.csv"), "default"),
    "juice": Source(PYCARET.format("juice.csv"), "Purchase", drop=("Id",)),
    "insurance": Source(PYCARET.format("insurance.csv"), "charges", True),
    "concrete": Source(PYCARET.format("concrete.csv"), "strength", True),
    "sms": Source(
        PYCARET.format("smsspamcollection.tsv"), "label", text=("message",), drop=("length", "punct")
    ),
    "toxicity": Source(SKRUB.format("toxicity_v1"), "is_toxic", text=("text",)),
    "salaries": Source(
        SKRUB.format("employee_salaries"),
        "current_annual_salary",
        True,
        ("division", "employee_position_title"),
        ("date_first_hired", "department_name"),
    ),
    "games": Source(
        SKRUB.format("videogame_sales"),
        "Global_Sales",
        True,
        ("Name",),
        ("Rank", "NA_Sales", "EU_Sales", "JP_Sales", "Other_Sales"),
    ),
}


def load(name: str, most_rows: int) -> Table:
    """A shuffled sample, with no row twice."""
    source = SOURCES[name]
    frame = source.read().drop_duplicates()
    frame = frame.sample(min(most_rows, len(frame)), random_state=0)
    target = frame.pop(source.target)
    features = []
    for column in frame:
        levels = None
        if not pd.api.types.is_numeric_dtype(frame[column]):
            codes, found = pd.factorize(frame[column], sort=True)
            frame[column], levels = np.where(codes < 0, np.nan, codes), tuple(found)
        features.append(Feature(column, column, levels, is_text=column in source.text))
    values = frame.to_numpy(float)
    if source.regression:
        return Table(values, tuple(features), target.to_numpy(float), source.target, "regression")
    codes, classes = pd.factorize(target, sort=True)
    return Table(values, tuple(features), codes, source.target, "classification", tuple(map(str, classes)))

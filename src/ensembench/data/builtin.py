"""Built-in tables and generators, written as CSV so that they are read like any other file."""

import inspect
import tarfile
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ensembench.data import limits
from ensembench.data.sources import BuiltIn
from ensembench.errors import SettingError, UserError, suggest
from ensembench.store.arrays import Array
from ensembench.store.files import replacing


def write(built_in: BuiltIn, params: dict[str, Any], downloaded: list[Path], path: Path) -> None:
    assert built_in.maker is not None
    maker = resolve_name(built_in.maker)
    made = maker(*downloaded) if built_in.params is None else _generated(maker, params, built_in)
    frame = made if isinstance(made, pd.DataFrame) else _from_bunch(made, built_in.target)
    with replacing(path) as temporary:
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), temporary)


def _from_bunch(bunch: Any, target: str) -> pd.DataFrame:
    labels = np.asarray(bunch.target_names)[bunch.target] if "target_names" in bunch else bunch.target
    return pd.DataFrame(bunch.data, columns=bunch.feature_names).assign(**{target: labels})


def _generated(maker: Any, params: dict[str, Any], built_in: BuiltIn) -> pd.DataFrame:
    accepted = inspect.signature(maker).parameters
    for name in params:
        if name not in accepted:
            raise SettingError(f"params.{name}", f"there is no such parameter. {suggest(name, accepted)}")
    # scikit-learn takes the rows of each class as a tuple, which YAML gives as a list.
    arguments = {name: tuple(value) if isinstance(value, list) else value for name, value in params.items()}
    try:
        limits.check_shape(int(np.sum(params["n_samples"])), int(params.get("n_features", 10)))
        values, target = maker(**arguments)
    except (ValueError, TypeError, UserError) as error:
        raise SettingError("params", f"the table cannot be generated: {error}") from error
    frame = pd.DataFrame(values, columns=[f"x{number + 1}" for number in range(values.shape[1])])
    frame[built_in.target] = target.astype(int) if built_in.task == "classification" else target
    return frame


def cubic(n_samples: int, noise: float, random_state: int) -> tuple[Array, Array]:
    """y = 2x³ plus normal noise, for x uniform between -1 and 1."""
    rng = np.random.default_rng(random_state)
    x = rng.uniform(-1, 1, n_samples)
    return x[:, None], 2 * x**3 + rng.normal(0, noise, n_samples)


def penguins() -> pd.DataFrame:
    return _bundled("penguins.csv")


def boston() -> pd.DataFrame:
    return _bundled("boston.csv")


def _bundled(name: str) -> pd.DataFrame:
    with (files("ensembench.data") / "bundled" / name).open("rb") as file:
        return pd.read_csv(file, dtype=str)


def california_housing(archive: Path) -> pd.DataFrame:
    """The census table with scikit-learn's columns: averages per household, and values in $100,000."""
    with tarfile.open(archive) as members:
        census = pd.read_csv(members.extractfile("CaliforniaHousing/cal_housing.data"), header=None)
    longitude, latitude, age, rooms, bedrooms, people, households, income, value = census.to_numpy().T
    return pd.DataFrame(
        {
            "MedInc": income,
            "HouseAge": age,
            "AveRooms": rooms / households,
            "AveBedrms": bedrooms / households,
            "Population": people,
            "AveOccup": people / households,
            "Latitude": latitude,
            "Longitude": longitude,
            "MedHouseVal": value / 100_000,
        }
    )

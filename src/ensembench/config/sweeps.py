"""Expanding `grid` and `tune` into variants, and sharing one fit among those that differ only in size."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ensembench.config.base import Task
from ensembench.config.kinds import model_kind
from ensembench.config.models import LearnerSettings, ModelSettings, Range
from ensembench.config.recipes import Recipe, base_of
from ensembench.store.files import digest


def variants(settings: ModelSettings, seed: int) -> list[dict[str, Any]]:
    """The parameter values that set each variant apart. A plain model has one variant, with none."""
    if settings.tune and settings.tune.random:
        spaces = sorted(settings.tune.random.items())
        generator = random.Random(seed)
        found = [
            {name: _draw(space, generator) for name, space in spaces} for _ in range(settings.tune.budget)
        ]
    else:
        grid = dict(sorted((settings.tune.grid if settings.tune else settings.grid).items()))
        found = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    return list({digest(values): values for values in found}.values())


def _draw(space: Sequence[Any] | Range, generator: random.Random) -> Any:
    # Of this module's methods, only random() is promised to give the same stream in every Python.
    share = generator.random()
    if not isinstance(space, Range):
        return space[int(share * len(space))]
    whole = isinstance(space.low, int) and isinstance(space.high, int)
    high = space.high + whole
    value = space.low * (high / space.low) ** share if space.log else space.low + share * (high - space.low)
    return math.floor(value) if whole else float(f"{value:.4g}")


def variant_name(name: str, values: Mapping[str, Any]) -> str:
    return f"{name}[{', '.join(f'{key}={value}' for key, value in values.items())}]" if values else name


def with_values(settings: LearnerSettings, values: Mapping[str, Any], task: Task) -> LearnerSettings:
    own = {name: value for name, value in values.items() if not name.startswith("base.")}
    nested = {name.removeprefix("base."): value for name, value in values.items() if name not in own}
    base = base_of(settings, task)
    if base:
        base = with_values(base, nested, task)
    else:
        own = dict(values)
    return settings.model_copy(update={"params": settings.params | own, "base": base})


def share_fits(recipes: Sequence[Recipe]) -> list[tuple[Recipe, int]]:
    """For each recipe, the one to fit in its place and its position among that fit's sizes."""
    size = model_kind(recipes[0].kind).size
    if size is None:
        return [(recipe, 0) for recipe in recipes]
    keys = [digest(own.with_params(**{size: None}) if own.holds_smaller_fits else own) for own in recipes]
    counts = defaultdict(set)
    for key, recipe in zip(keys, recipes, strict=True):
        counts[key].add(recipe.params[size])
    shared = []
    for key, recipe in zip(keys, recipes, strict=True):
        sizes = tuple(sorted(counts[key]))
        largest = replace(recipe.with_params(**{size: sizes[-1]}), sizes=sizes if len(sizes) > 1 else ())
        shared.append((largest, sizes.index(recipe.params[size])))
    return shared

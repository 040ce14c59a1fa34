"""Fitting a recipe on rows of an analysis's choosing."""

from dataclasses import replace

from ensembench.config.recipes import Recipe
from ensembench.data.table import Table
from ensembench.models.fit import context_for
from ensembench.models.fitted import Fitted
from ensembench.models.member import fit_members
from ensembench.splits.split import Split


def refit(recipe: Recipe, table: Table, split: Split, seed: int) -> list[Fitted]:
    """One model, or one for each size of a sweep."""
    alone = replace(split, validation=split.validation[:0])
    return [member.fitted for member in fit_members(recipe, table, alone, context_for(table, seed))]

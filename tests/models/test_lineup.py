import pytest

from ensembench.config.kinds import MODEL_KINDS
from ensembench.config.lineup import CLASSICS, DEFAULT_MODELS, default_models, portfolio, seconds_per_split
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import make_recipe
from ensembench.config.shape import Shape
from ensembench.features.shape import shape_of
from ensembench.models.build import value_fault


def shape(rows, columns, classes, **fields):
    return Shape(
        "classification" if classes else "regression", rows, columns, columns, classes, columns, **fields
    )


SHAPES = [
    shape(20, 3, 2),
    shape(640, 10, 0, is_skewed=True),
    shape(6400, 15, 2),
    shape(128_000, 20, 0),
    shape(9600, 20, 300),
]


@pytest.mark.parametrize("own", SHAPES)
def test_a_kinds_name_means_that_kind_unless_a_note_says_what_was_cut(own):
    models, notes = default_models(own, None)
    assert models.keys() >= set(CLASSICS)
    for name in models.keys() & MODEL_KINDS.keys():
        is_plain = make_recipe(models[name], own.task) == make_recipe(ModelSettings(kind=name), own.task)
        assert is_plain != any(note.startswith(f"{name} has") for note in notes)


@pytest.mark.parametrize("own", [*SHAPES, shape(128, 20_000, 2)])
def test_the_line_up_keeps_near_its_seconds_and_a_budget_only_adds_to_it(own):
    models, every = default_models(own, None)[0], portfolio(own, catboost=False)
    assert sum(
        make_recipe(model, own.task).seconds(own) for model in models.values()
    ) < 1.4 * seconds_per_split(own)
    assert list(every.items())[: len(models)] == list(models.items())
    assert len(models) < len(every)
    assert every.keys() <= set(DEFAULT_MODELS)
    assert not any(value_fault(make_recipe(model, own.task)) for model in every.values())


def test_a_model_that_is_named_runs_however_large_the_table():
    assert list(default_models(shape(500_000, 20, 2), ("svm",))[0]) == ["svm"]


@pytest.mark.parametrize(
    ("target", "expected"),
    [([0.0, 0, 0, 5, 6], True), ([1.0] * 9 + [50], True), ([1.0, 2, 3], False), ([-1.0] * 9 + [50], False)],
)
def test_a_skewed_or_mostly_zero_target_gets_log_and_tweedie_models(lab, target, expected):
    table = lab.table([[number] for number in range(len(target))], target)
    models = default_models(shape_of(table, 500), None)[0]
    assert ("lightgbm_tweedie" in models) == ("linear_log" in models) == expected

"""How a source becomes a table, and how its rows are divided."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ensembench.config.base import Settings, Task, invalid

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given)
]
Sha256 = Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")]


class SplitSettings(Settings):
    """How rows are divided. A dataset's own `split` overrides the study's, key by key."""

    folds: int = Field(5, ge=2, le=1000)
    """Folds of the cross-validation."""
    test: int | float | None = None
    """A hold-out in place of folds: a share of the rows, or a row count."""
    repeats: int | None = Field(None, ge=1, le=1000)
    """How often to split afresh. By default 3 for folds of up to 700 rows, otherwise 1, and more for the
    models whose standing is still open."""
    validation: int | float | Literal["out_of_fold"] = 0.2
    """What ensembles learn from: a share of the non-test rows, a row count, 0, or `out_of_fold`."""
    inner_folds: int | None = Field(None, ge=2, le=50)
    """Inner folds under `validation: out_of_fold`. By default 5 for up to 10,000 rows, otherwise 3."""

    @field_validator("test", "validation", mode="before")
    @classmethod
    def _is_share_or_count(cls, size: Any, info: Any) -> Any:
        validating = info.field_name == "validation"
        if size in (("out_of_fold", 0) if validating else (None,)):
            return size
        if (type(size) is float and 0 < size < 1) or (type(size) is int and size > 1):
            return size
        others = ", 0 or out_of_fold" if validating else ""
        raise invalid("", f"{size!r} is not a share between 0 and 1 or a row count{others}.")

    @model_validator(mode="after")
    def _has_one_scheme(self) -> Self:
        if self.test is not None and "folds" in self.model_fields_set:
            raise invalid("", "give either `folds` or `test`, not both.")
        return self

    def overridden_by(self, own: "SplitSettings | None") -> "SplitSettings":
        if own is None:
            return self
        inherited = self.model_dump(exclude_unset=True)
        if own.model_fields_set & {"folds", "test"}:
            inherited = {key: value for key, value in inherited.items() if key not in ("folds", "test")}
        return SplitSettings(**inherited | own.model_dump(exclude_unset=True))


class TableSettings(Settings):
    """Everything that decides how a source becomes a table."""

    source: str
    """A path, a URL, `openml:61`, `openml:mnist_784@1`, or a built-in name."""
    target: str | None = None
    """The column to predict. Built-in and OpenML sources know their own."""
    task: Task | None = None
    """Inferred from the target when left out."""
    sha256: Sha256 | None = None
    """The checksum that the source must have."""
    sheet: str | None = None
    """The sheet of a workbook. By default the one that has the target."""
    encoding: str | None = None
    """The encoding of a text file that is neither Unicode nor Windows-1252, such as `cp1251`."""
    separator: str | None = Field(None, min_length=1, max_length=1)
    """The character between a text file's cells. Detected when left out."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file whose numbers leave it open, as 1,234 does."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February, for a file whose dates leave it open."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Parameters of a generator, such as `n_samples` and `noise`."""
    label_noise: float = Field(0, ge=0, lt=1)
    """The share of a generated or built-in table's labels to change at random."""
    random_column: bool = False
    """Add a column of random numbers, named `random`."""
    drop: Names = ()
    """Columns to leave out."""
    keep: Names = ()
    """Columns to use whatever the audit finds."""
    categorical: Names = ()
    """Columns whose values are categories, though they look like numbers or dates."""
    text: Names | None = None
    """The columns whose words are used. By default they are detected."""
    group: str | None = None
    """Rows that share this column's value stay on one side of every split."""
    time: str | Literal[False] | None = None
    """Models learn only from rows that are earlier, by this column, than those they are judged on.
    By default a date column that orders rows which depend on their neighbours; `false` shuffles."""
    fold: str | None = None
    """A column that names each row's test fold. It replaces `folds`, `test` and `repeats`."""
    weight: str | None = None
    """A column of row weights, for fitting and scoring."""
    test_source: str | None = None
    """A fixed test file: a path or a URL. Its columns are matched by name."""
    test_sha256: Sha256 | None = None
    """The checksum that `test_source` must have."""
    test_sheet: str | None = None
    """The sheet of `test_source`, where that is a workbook."""
    min_class_rows: int | None = Field(None, ge=2)
    """Leave out the classes that have fewer rows than this."""

    @field_validator("time", mode="before")
    @classmethod
    def _is_column_or_false(cls, time: Any) -> Any:
        if time is True or isinstance(time, list | dict):
            raise invalid("", "name one column, or write `false` to shuffle.")
        return False if time == "false" else time  # The command line gives text.

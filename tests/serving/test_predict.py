import csv
import io
import os
import re
import stat
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensembench.data.new_rows import read_new_rows
from ensembench.errors import UserError
from ensembench.serving.outputs import require_replaceable
from ensembench.serving.predict import write_predictions

ROWS, OUT = Path("rows.csv"), Path("out.csv")


def predicted(model, frame, keep=(), output=OUT, rows=ROWS, **options):
    frame.to_parquet(rows) if rows.suffix == ".parquet" else frame.to_csv(rows, index=False)
    count, _ = write_predictions(model, read_new_rows(rows, model.schema, keep), output, **options)
    assert count == len(frame)
    if output.is_file():
        with output.open(encoding="utf-8", newline="") as file:
            return pd.DataFrame(csv.DictReader(file))
    return None


@pytest.mark.parametrize("seed", range(1, 7))
def test_every_record_gets_its_line_however_sparse(vote, houses, seed):
    frame, rng = houses(15, seed), np.random.default_rng(seed)
    blanks = rng.random(frame.shape) < rng.choice([0, 0.6, 1], (15, 1))
    blanks[[0, -1]], blanks[-1, 0] = True, False
    frame = frame.mask(blanks)
    out = predicted(vote, frame, rows=ROWS.with_suffix([".csv", ".parquet"][seed % 2]))
    assert list(out) == ["house_id", "prediction"]
    assert out.house_id.tolist() == frame.house_id.fillna("").tolist()
    np.testing.assert_allclose(out.prediction.astype(float), vote.predict(frame), rtol=1e-6)


def test_carried_text_is_as_written_and_safe_in_a_spreadsheet(vote, houses):
    notes = ["007", "-1.50", '=HYPERLINK("x")', "@a", "two,\nlines", "-"]
    frame = houses(6, 1).drop(columns="house_id").assign(note=notes, prediction="theirs")
    out = predicted(vote, frame, ["note", "prediction"], interval=0.9)
    assert list(out) == ["row", "note", "input_prediction", "prediction", "low", "high"]
    assert out.row.tolist() == list("012345")
    assert out.note.tolist() == ["007", "-1.50", '\'=HYPERLINK("x")', "'@a", "two,\nlines", "-"]
    np.testing.assert_allclose(out[["low", "high"]].astype(float), vote.predict_interval(frame), rtol=1e-6)


@pytest.mark.parametrize("labels", [("No", "Sí"), ("1.0", "2.5"), ("01", "2"), ('a "b"', "c,d"), ("+", "-")])
def test_the_file_holds_labels_as_they_were_spelt_and_every_digit(serve, labels):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=80).round(3)})
    model = serve(frame.assign(y=np.where(frame.x + np.resize([0.4, -0.4], 80) > 0, *labels)), "linear")
    out = predicted(model, frame)
    assert out.prediction.tolist() == model.predict(frame).tolist()
    given = out[[f"probability_{label}" for label in model.classes_]].map(float)
    np.testing.assert_array_equal(given, model.predict_proba(frame))


def test_reasons_name_the_columns_that_made_the_target_with_their_values_and_sizes(vote, houses):
    frame = houses(40, 1)
    frame.loc[0, ["size", "colour", "advert"]] = 135.5, "red", "quiet old street near park with a view"
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    out = predicted(vote, frame, explain=True)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    parsed = [re.fullmatch(r"(.*) = (.*) \((.*)\)", out[f"reason_{n}"][0]).groups() for n in (1, 2, 3)]
    reasons = {(column, value): float(effect) for column, value, effect in parsed}
    truths = {("size", "135.5"): 2 * 35, ("colour", "red"): 60 * 2 / 3, ("advert", frame.advert[0]): 90}
    assert reasons == pytest.approx(truths, rel=0.4)
    assert list(reasons.values()) == sorted(reasons.values(), reverse=True)

    effects = vote.explain(frame)
    assert effects.abs().mean().nlargest(3).index.sort_values().tolist() == ["advert", "colour", "size"]
    assert np.ptp(vote.predict(frame) - effects.sum(axis=1)) < 1e-2
    np.testing.assert_allclose(vote.explain(frame[5:6]), effects[5:6], atol=1e-3)


def test_a_text_is_compared_with_the_usual_texts_and_not_with_a_telling_blank(serve):
    rng = np.random.default_rng(0)
    jobs = [
        f"{rank} {trade} of the firm" for rank in ("head", "junior", "chief") for trade in "abcdefghijklmnop"
    ]
    frame = pd.DataFrame({"job": rng.choice(jobs, 900), "x": rng.normal(size=900).round(3)})
    frame.loc[:17, "job"] = None
    model = serve(frame.assign(y=(frame.x + 20 * frame.job.isna()).round(3)), "linear", text=["job"])
    assert model.explain(frame[20:40]).job.abs().max() < 2


def test_of_several_classes_the_predicted_one_is_explained(serve):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)).round(3), columns=["a", "b", "noise"])
    model = serve(frame.assign(y=np.select([frame.a > 0.7, frame.b > 0.7], ["A", "B"], "neither")), "linear")
    rows = pd.DataFrame({"a": [2.0, 0.0], "b": [0.0, 2.0], "noise": [1.0, 1.0]}, index=["A", "B"])
    effects = model.explain(rows)
    assert effects.idxmax(axis=1).to_dict() == {"A": "a", "B": "b"}
    assert (effects.max(axis=1) > 0.5).all()


def test_only_our_own_unchanged_output_is_replaced_without_force(vote, houses):
    predicted(vote, houses(3, 1))
    require_replaceable(OUT, force=False)
    OUT.write_text(OUT.read_text() + "a note of the user's\n")
    for theirs in (OUT, ROWS):
        with pytest.raises(UserError, match="--force"):
            require_replaceable(theirs, force=False)
        require_replaceable(theirs, force=True)


def test_output_goes_through_a_link_a_pipe_and_a_dash(vote, houses, capfd):
    rows, link, pipe, received = houses(3, 1), Path("link.csv"), Path("pipe"), io.BytesIO()
    OUT.touch(mode=0o600)
    link.symlink_to(OUT)
    predicted(vote, rows, output=link)
    assert link.is_symlink()
    assert stat.S_IMODE(OUT.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.write(pipe.read_bytes()), daemon=True)
    reader.start()
    predicted(vote, rows, output=pipe)
    reader.join()
    assert pipe.is_fifo()
    predicted(vote, rows, output=Path("-"))
    assert OUT.read_bytes() == received.getvalue() == capfd.readouterr().out.encode()
    assert OUT.read_text().count("\n") == 4

import re

import pandas as pd
import pytest
from markdown_it import MarkdownIt


@pytest.mark.slow
def test_the_provenance_section_alone_makes_the_same_scores_again(new_project):
    author, reader = new_project(), new_project()
    author.add_table("plants.csv", rows=120)
    reader.add_table("plants.csv", rows=120)
    author.ensembench("run", author / "plants.csv", "--target", "thrives", "--seed", 7, "--folds", 3)
    section = (author / "reports/plants/report.md").read_text().partition("## Provenance")[2]
    assert str(author.folder) not in section
    assert re.search(r"Versions: .*ensembench \d.*[Pp]ython 3\.", section)

    code = {token.info: token.content for token in MarkdownIt().parse(section) if token.type == "fence"}
    assert code["sh"] == "ensembench run plants.csv --target thrives --seed 7 --folds 3\n"
    reader.write(re.search(r"save the study below as (\S+),", section)[1], code["yaml"])
    reader.call(*re.search(r"and run `(.*?)`", section)[1].split())
    for table in ("scores", "leaderboard"):
        pd.testing.assert_frame_equal(reader.table(table, "plants"), author.table(table, "plants"))

"""What a report says of how it was made: enough to run the study again from the page alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from ensembench.report.blocks import Aside, Block, Cell, Code, Grid, Header, Text


@dataclass(frozen=True)
class Provenance:
    name: str
    description: str
    seed: int
    config: str
    """The study as YAML, with its defaults filled in."""
    checksums: dict[str, dict[str, str]]
    """By dataset, each source file's sha256."""
    versions: dict[str, str]
    """Of ensembench, Python and the libraries that made the results."""
    command: str = ""
    commit: str = ""
    """The last commit that changed the study or its inputs. Empty outside git."""


def describe_provenance(provenance: Provenance) -> Iterator[Block]:
    if provenance.command:
        yield Text(("This report was made by:",))
        yield Code(provenance.command, "sh")
    again = "To make it again, save the study below as study.yaml, put its data where it says, and run "
    yield Text((f"{again}`ensembench run study.yaml`.",))
    yield Aside("The study, with its defaults filled in", (Code(provenance.config.rstrip(), "yaml"),))
    versions = ", ".join(f"{library} {version}" for library, version in sorted(provenance.versions.items()))
    facts = [
        f"The study's seed is {provenance.seed}. Every split's and model's seed derives from it.",
        f"Versions: {versions}.",
        provenance.commit and f"Commit: {provenance.commit}.",
    ]
    yield Text(tuple(filter(None, facts)))
    checksums = tuple(
        (Cell(dataset), Cell(source), Cell(checksum))
        for dataset, files in sorted(provenance.checksums.items())
        for source, checksum in sorted(files.items())
    )
    if checksums:
        yield Aside(
            "Checksums of the data",
            (Grid((Header("Dataset"), Header("Source"), Header("SHA-256")), checksums),),
        )

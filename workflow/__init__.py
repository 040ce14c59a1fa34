"""The Snakemake workflow, which is installed as `ensembench.workflow`."""

from pathlib import Path

SNAKEFILE = Path(__file__).with_name("Snakefile")
PROFILE = Path(__file__).parent / "profiles" / "default"

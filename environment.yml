# From this folder: micromamba create --file environment.yml && micromamba activate ensembench
name: ensembench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - git
  # Snakemake is not on conda-forge, so pip installs the libraries, at the versions that `make run` uses.
  - pip:
      - --requirement requirements.lock
      - --editable .

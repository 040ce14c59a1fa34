usage:
  mandatory-flags:
    desc: Install the package first, with `pip install .` in the repository. The rules run in that environment.
    flags:
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true

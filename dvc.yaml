stages:
  default:
    cmd: snakemake --cores all
    params:
    - config/config.yaml:
    deps:
    - src/ensembench
    - workflow
    - requirements.lock
    - config/.inputs/default
    outs:
    - results/default:
        persist: true
    - data/raw/default:
        persist: true
    - reports/default/index.html:
        persist: true
    - reports/default/report.md:
        persist: true
    - reports/default/scores.csv:
        persist: true
    - reports/default/comparisons.csv:
        persist: true
    - reports/default/findings.csv:
        persist: true
    - reports/default/timings.csv:
        persist: true
    - reports/default/across.csv:
        persist: true
    - reports/default/provenance.json:
        persist: true
    - reports/default/wins.csv:
        persist: true
    - reports/default/across_tests.csv:
        persist: true
    - reports/default/figures:
        persist: true
    - reports/default/paper:
        persist: true
    metrics:
    - reports/default/metrics.json:
        cache: false
        persist: true
    plots:
    - reports/default/leaderboard.csv:
        cache: false
        template: scatter
        x: mean
        y: model
        persist: true
    meta:
      inputs:
      - src/ensembench
      - workflow
      - requirements.lock

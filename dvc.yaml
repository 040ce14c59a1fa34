stages:
  default:
    cmd: snakemake --cores all
    params:
    - config/config.yaml:
    deps:
    - src/ensembench
    - workflow
    - requirements.lock
    outs:
    - results/default:
        persist: true
    - data/raw/default:
        persist: true
    - reports/default/provenance.json:
        persist: true
    - reports/default/index.html
    - reports/default/report.md
    - reports/default/figures
    - reports/default/scores.csv
    - reports/default/comparisons.csv
    - reports/default/findings.csv
    - reports/default/timings.csv
    metrics:
    - reports/default/metrics.json:
        cache: false
    plots:
    - reports/default/leaderboard.csv:
        cache: false
        template: scatter
        x: mean
        y: model

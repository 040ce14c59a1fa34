"""config/mnist.yaml against scikit-learn.

python benchmarks/mnist.py [mnist|fashion_mnist] [script] [intelex] [notebook]
"""

import sys
from pathlib import Path

from harness import HERE, SHARED, fresh_folder, means, run_peer, run_study

from ensembench.config.load import read_yaml

FOLDERS = {"mnist": SHARED / "mnist", "fashion_mnist": Path("/usr/share/datasets/fashion-mnist")}

if __name__ == "__main__":
    name, *styles = sys.argv[1:] or ["mnist"]
    folder = fresh_folder(name, "ensembench")
    study = read_yaml(HERE.parent / "config/mnist.yaml") | {
        "datasets": {name: {"source": str(FOLDERS[name])}}
    }
    ours = run_study(folder, study)
    accuracy = means(folder, "accuracy").drop("baseline")
    print(f"{'ensembench':10} {ours}  {accuracy.round(4).to_dict()}", flush=True)
    print(f"{'0.2.0':10} {run_study(fresh_folder(name, 'release'), study, released=True)}", flush=True)
    for style in styles or ["script", "intelex"]:
        environment = "intelex" if style == "intelex" else None
        theirs, scores = run_peer(
            environment, "mnist_script.py", fresh_folder(name, style), FOLDERS[name], style
        )
        print(f"{style:10} {theirs}  {dict(sorted(scores.items()))}")
        shortfall = max(scores[model] - own for model, own in accuracy.items())
        print(
            f"  ratio {theirs.wall / ours.wall:.2f}; our largest shortfall in accuracy {shortfall:.4f}",
            flush=True,
        )

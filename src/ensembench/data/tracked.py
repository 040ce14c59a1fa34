"""Whether DVC holds a file, judged from its own text files so that DVC need not be loaded."""

from pathlib import Path

from ensembench.config.load import read_mapping

LOCK_FILE = Path("dvc.lock")


def is_tracked(path: Path) -> bool:
    holders = [folder for folder in (path, *path.parents) if folder.name]
    if any(folder.with_name(f"{folder.name}.dvc").is_file() for folder in holders):
        return True
    stages = read_mapping(LOCK_FILE).get("stages", {}).values() if LOCK_FILE.is_file() else ()
    return any(Path(output["path"]) in holders for stage in stages for output in stage.get("outs", ()))

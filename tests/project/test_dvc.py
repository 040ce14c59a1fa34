"""A colleague clones, pulls, and gets the same report without fitting anything."""

import json
import os
import shutil
import socket
import subprocess
import time

import pytest

pytestmark = pytest.mark.slow


def free_ports(count):
    holders = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [holder.getsockname()[1] for holder in holders]
    for holder in holders:
        holder.close()
    return ports


@pytest.fixture
def s3_remote(tmp_path):
    import s3fs

    weed = shutil.which("weed")
    assert weed, "This test needs seaweedfs, which .ci/run installs."
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": "key", "secretKey": "secret"}],
        "actions": ["Admin"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = [
        f"{name}.port{grpc}" for name in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")
    ]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    options = (
        "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=20"
    )
    command = [weed, "server", "-dir=.", *options.split(), "-s3", "-s3.port.iceberg=0", "-s3.config=s3.json"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with (
        (tmp_path / "weed.log").open("w") as log,
        subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while socket.socket().connect_ex(("127.0.0.1", ports["s3.port"])):
                assert time.monotonic() < deadline, (tmp_path / "weed.log").read_text()
                time.sleep(0.2)
            address = f"http://127.0.0.1:{ports['s3.port']}"
            s3fs.S3FileSystem(key="key", secret="secret", endpoint_url=address).mkdir("results")
            yield (
                "s3://results",
                {"endpointurl": address, "access_key_id": "key", "secret_access_key": "secret"},
            )
        finally:
            server.kill()


@pytest.fixture
def folder_remote(tmp_path):
    return str(tmp_path / "remote"), {}


def commit(project, message):
    project.call("git", "add", "--all")
    project.call("git", "commit", "--quiet", "--message", message)


@pytest.mark.parametrize("remote", ["folder_remote", pytest.param("s3_remote", marks=pytest.mark.services)])
def test_a_clone_gets_the_same_report_with_no_fit(new_project, request, remote, monkeypatch):
    monkeypatch.setitem(os.environ, "AWS_EC2_METADATA_DISABLED", "true")
    address, options = request.getfixturevalue(remote)
    origin, clone = new_project(), new_project()
    datasets = {"plants": {"source": "data/plants.csv", "target": "thrives"}, "wine": {"source": "wine"}}
    origin.study(datasets=datasets, models=origin.noted("a", "b"))
    origin.ensembench("init")
    origin.call("dvc", "remote", "add", "--default", "shared", address)
    for name, value in options.items():
        origin.call("dvc", "remote", "modify", "shared", name, value)
    origin.call("dvc", "add", "data/plants.csv")
    origin.call("dvc", "repro")
    assert len(origin.fits()) == 12
    assert "up to date" in origin.call("dvc", "status")
    commit(origin, "First")
    origin.call("dvc", "push")

    clone.call("git", "clone", "--quiet", origin.folder, ".")
    assert "Run `dvc pull`" in clone.snakemake(ok=False)
    clone.call("dvc", "pull")
    clone.snakemake()
    assert clone.report() == origin.report()
    assert [path.name for path in (clone / "logs/s").iterdir()] == ["all.log"]
    shutil.rmtree(clone / "reports")
    clone.snakemake()
    assert clone.report() == origin.report()
    assert "up to date" in clone.call("dvc", "status")
    assert clone.fits() == []


def test_dvc_compares_experiments_and_brings_back_an_old_report(new_project):
    project = new_project()
    project.study(models=project.noted("a", "b", max_depth=3), ensembles={})
    project.study("config/other.yaml", name="other", models=project.noted("c"))
    project.ensembench("init")
    project.call("dvc", "repro")
    assert project.fits() == sorted("abc" * 3)
    commit(project, "First")
    first, other = project.report(), project.report("other")

    project.call("dvc", "exp", "run", "-S", "config/config.yaml:models.a.params.max_depth=1")
    assert project.fits() == ["a"] * 3
    assert project.report("other") == other
    assert "models.a.params.max_depth" in project.call("dvc", "params", "diff")
    changed = json.loads(project.call("dvc", "metrics", "diff", "--json"))["reports/s/metrics.json"]
    assert {name.split(".")[1] for name in changed} == {"a"}
    project.call("dvc", "plots", "diff", "--out", project.folder.parent / "plots")
    assert "workspace" in (project.folder.parent / "plots/index.html").read_text()
    commit(project, "Second")

    project.call("git", "checkout", "--quiet", "HEAD~")
    project.call("dvc", "checkout")
    project.snakemake()
    assert (project.fits(), project.report()) == ([], first)


def test_dvc_follows_a_changed_source_and_deletes_nothing_of_the_users(new_project):
    project, more = new_project(), "data/raw/${more}.csv"
    project.study(ensembles={})
    project.ensembench("init")
    project.write("reports/s/figures/my_chart.svg", "mine")
    project.call("dvc", "repro")
    for seed in (1, 2):
        project.fits()
        project.add_table(more, seed=seed)
        project.study(ensembles={}, datasets={"plants": {"source": more, "target": "thrives"}})
        project.call("dvc", "repro")
        assert project.fits() == ["a"] * 3
        assert "up to date" in project.call("dvc", "status")
    project.ensembench("track", "config/config.yaml")
    project.call("dvc", "add", more)
    assert f"{more}.dvc" in project.call("dvc", "dag", "--dot")
    assert (project / "reports/s/figures/my_chart.svg").read_text() == "mine"


def test_two_co_authors_models_are_merged_with_no_fit(new_project, folder_remote):
    first, second = new_project(), new_project()

    def add(project, tag):
        with (project / "config/config.yaml").open("a") as study:
            study.write(f"  {tag}: {{kind: mine.Noted, params: {{tag: {tag}}}}}\n")
        project.call("dvc", "repro")
        project.fits()
        commit(project, tag)

    first.study()
    first.ensembench("init")
    first.call("dvc", "remote", "add", "--default", "shared", folder_remote[0])
    add(first, "b")
    first.call("dvc", "push")
    second.call("git", "clone", "--quiet", first.folder, ".")
    second.call("dvc", "pull")
    add(first, "c")
    add(second, "d")
    assert "dvc.lock" in second.call("git", "pull", "--no-rebase", ok=False)
    assert "dvc push" in second.ensembench("merge", ok=False)
    first.call("dvc", "push")
    second.ensembench("merge")
    second.call("git", "commit", "--quiet", "--no-edit")
    assert second.fits() == []
    assert set("abcd") < set(second.table("leaderboard").model)
    assert "up to date" in second.call("dvc", "status")
    assert second.call("git", "status", "--porcelain") == ""


def test_a_fresh_clone_of_this_repository_reproduces_the_default_study(new_project, repository):
    clone = new_project()
    clone.call("git", "clone", "--quiet", repository, ".")
    clone.call("dvc", "repro")
    board = clone.table("leaderboard", "default")
    assert board.dataset.nunique() == 6
    assert set(board.status) == {"ok"}
    assert "up to date" in clone.call("dvc", "status")
    visible = {
        line[3:] for line in clone.call("git", "status", "--porcelain", "--untracked-files").splitlines()
    }
    assert visible == {"dvc.lock", "reports/default/metrics.json", "reports/default/leaderboard.csv"}

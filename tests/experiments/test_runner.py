"""`cnnsvm reproduce`: resuming, sharing among ranks, and what it prints and keeps."""

import os
import shutil
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import cnnsvm_utils as cs
from cnnsvm_utils.command.main import main
from cnnsvm_utils.experiments import EXPERIMENTS, runner, table3
from cnnsvm_utils.experiments.records import RECORDED


@pytest.fixture
def toy(monkeypatch):
    """Puts a quick experiment in the place of `table3`, and returns the seeds that it has run."""
    ran = []

    def run(seed, steps, **_):
        if seed == 2 and "stop" in ran:
            raise KeyboardInterrupt
        ran.append(seed)
        return {"accuracy": seed / 10 + steps / 1000, "mistakes": [seed, 9]}

    settings = partial(runner.grid, dataset=["mnist"], variant=["svm"], seed=range(4), steps=[5])
    monkeypatch.setitem(table3.PLANS, "table3", runner.Plan(settings, run))
    return ran


def test_a_killed_sweep_keeps_its_runs_and_continues(toy, tmp_path):
    toy.append("stop")
    with pytest.raises(KeyboardInterrupt):
        runner.reproduce("table3", tmp_path)
    assert not (tmp_path / "table3.csv").exists()
    toy.clear()
    runner.reproduce("table3", tmp_path)
    assert toy == [2, 3]
    assert cs.results("table3", tmp_path)["mistakes"].tolist() == [[seed, 9] for seed in range(4)]


def test_runs_made_with_other_settings_or_code_are_never_mixed_in(toy, tmp_path, monkeypatch):
    reproduce = partial(runner.reproduce, "table3", tmp_path, seeds=[1], precision="float32")
    assert reproduce()["accuracy"].tolist() == pytest.approx([0.105])
    assert reproduce(steps=7)["accuracy"].tolist() == pytest.approx([0.107])
    assert reproduce(precision="bfloat16")["precision"].tolist() == ["bfloat16"]
    assert reproduce()["steps"].tolist() == [5]
    assert toy == [1, 1, 1]
    monkeypatch.setattr(runner, "source_digest", lambda: "edited")
    reproduce()
    assert toy == [1, 1, 1, 1]


def test_the_readers_table_is_printed_beside_the_recorded_one(toy, tmp_path, capsys):
    assert main(["reproduce", "table3", "--seeds", "3", "--out", str(tmp_path)]) == 0
    recorded = cs.results("table3").query("dataset == 'mnist' and variant == 'svm'")["accuracy"].mean()
    line = capsys.readouterr().out.splitlines()[-1]
    assert line.index("30.50%") < line.index(f"{recorded:.2%}")


def test_the_recorded_runs_cannot_be_overwritten(toy, tmp_path, monkeypatch):
    shutil.copy(RECORDED / "table3.csv", tmp_path)
    monkeypatch.setattr(runner, "RECORDED", tmp_path)
    with pytest.raises(ValueError, match="recorded runs"):
        runner.reproduce("table3", tmp_path)


def test_parts_of_a_table_add_up_and_no_seed_counts_twice(toy, tmp_path, recwarn):
    for seeds in ([0], [1], [1, 3]):
        runner.reproduce("table3", tmp_path, seeds=seeds)
    table = cs.results("table3", tmp_path)
    assert table["seed"].tolist() == [0, 1, 3] and table["mistakes"].tolist() == [[0, 9], [1, 9], [3, 9]]
    assert [path.name for path in tmp_path.glob("*.csv")] == ["table3.csv"] and not recwarn


def test_a_readers_notes_survive(toy, tmp_path):
    runner.reproduce("table3", tmp_path, seeds=[0])
    pd.read_csv(tmp_path / "table3.csv").assign(note="007").to_csv(tmp_path / "table3.csv", index=False)
    runner.reproduce("table3", tmp_path, seeds=[1])
    assert "007" in (tmp_path / "table3.csv").read_text("utf-8")
    edited = (tmp_path / "table3.csv").read_bytes()
    with pytest.warns(UserWarning, match="table3-earlier.csv"):
        runner.reproduce("table3", tmp_path, seeds=[0], steps=9)
    assert (tmp_path / "table3-earlier.csv").read_bytes() == edited


@pytest.mark.parametrize("content", [b"dataset;variant\nmnist;svm\n", b"caf\xe9,\xff\n1,2,3,4\n", b""])
def test_a_file_that_is_not_a_table_of_runs_is_kept(toy, tmp_path, content):
    (tmp_path / "table3.csv").write_bytes(content)
    with pytest.warns(UserWarning, match="is kept as"):
        runner.reproduce("table3", tmp_path)
    assert (tmp_path / "table3-earlier.csv").read_bytes() == content and len(
        cs.results("table3", tmp_path)
    ) == 4


@pytest.mark.parametrize("content", [b"", b'{"dataset": "mn', b"[]", b"{}", b"\xff\xfe\x00"])
def test_a_damaged_kept_run_is_named(toy, tmp_path, capsys, content):
    command = ["reproduce", "table3", "--seeds", "0", "--out", str(tmp_path)]
    main(command)
    (kept,) = (tmp_path / "table3").iterdir()
    kept.write_bytes(content)
    assert main(command) == 1
    assert capsys.readouterr().err.startswith(f"cnnsvm: The kept run {kept} is damaged. Delete it")


def test_an_unknown_variant_lists_the_known_ones(tmp_path):
    with pytest.raises(ValueError, match="Unknown variant 'hinge'. Choose from: softmax, svm"):
        runner.reproduce("table3", tmp_path, variants=["hinge"])


SHORT_TABLE3 = """
import sys
import cnnsvm_utils as cs
from cnnsvm_utils.command.main import main
from cnnsvm_utils.experiments import table3

sample, cpu = cs.load("mnist-sample"), ["--device", "cpu"]
table3.load = lambda name: cs.Data(name, sample.classes, sample.train, sample.test[:200])
sys.exit(main("reproduce table3 --datasets mnist --variants svm --seeds 0 1 2 --steps 3".split() + cpu))
"""


def test_two_ranks_make_the_table_of_one_process(tmp_path):
    (tmp_path / "short.py").write_text(SHORT_TABLE3)
    env = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(Path(cs.__file__).parent.parent)}
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    tables, printed = [], []
    for name, launcher in {"one": [], "two": [*torchrun.split(), "--local-addr", "127.0.0.1"]}.items():
        (tmp_path / name).mkdir()
        command = [sys.executable, *launcher, "../short.py"]
        done = subprocess.run(
            command, cwd=tmp_path / name, env=env, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        tables.append(cs.results("table3", tmp_path / name / "runs").drop(columns="seconds"))
        printed.append(done.stdout)
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert tables[0]["first_loss"].nunique() == 3
    log, table, rest = printed[1].partition(printed[0])
    assert table and not rest
    assert not log or ("[Gloo]" in log and "%" not in log)  # torch 2.8's ranks print this, interleaved


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_recorded_table_holds_exactly_the_runs_of_its_plan(name):
    planned = import_module(f"cnnsvm_utils.experiments.{EXPERIMENTS[name]}").PLANS[name].settings()
    recorded = cs.results(name)
    assert len(recorded) == len(planned)
    for setting, row in zip(planned, recorded.to_dict("records")):
        assert {key: row[key] for key in setting} == pytest.approx(setting)
    assert recorded["accuracy"].between(0, 1).all()
    assert recorded[["seconds", "hardware", "precision", "torch"]].notna().all(axis=None)

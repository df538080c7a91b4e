"""`cnnsvm bench`."""

import json
from functools import partial

import pytest
import torch

import cnnsvm_utils as cs
from cnnsvm_utils.command.main import main
from cnnsvm_utils.experiments import bench, whole_run

CPU = torch.device("cpu")
BENCH = ["bench", "--device", "cpu", "--precision", "float32"]


@pytest.fixture(scope="module")
def small():
    sample = cs.load("mnist-sample")
    return cs.Data("mnist", sample.classes, sample.train[:512], sample.test[:100])


def test_bench_reports_every_rung_and_contender(small, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(bench, "load", lambda name: small)
    monkeypatch.setattr("cnnsvm_utils.experiments.ladder.load", lambda name: small)
    monkeypatch.setattr("cnnsvm_utils.experiments.sprint.fit", partial(cs.fit, steps=2))
    monkeypatch.setattr(bench, "ladder", partial(bench.ladder, steps=1, rounds=1, warm_up=1))
    monkeypatch.setattr(bench, "sprint", partial(bench.sprint, seeds=2))
    assert main([*BENCH, "--json", "--out", str(tmp_path)]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["hardware"] == cs.hardware(CPU)
    rungs = [row["variant"] for row in report["ladder"]]
    assert len(rungs) == 7 and "mixed precision" not in rungs and "CUDA graph" not in rungs
    assert len(report["sprint"]) == len(cs.results("sprint-cpu-float32", tmp_path)) == 8
    for name in ("ladder", "sprint"):
        assert "speedup" in bench.REPORTS[name](cs.results(f"{name}-cpu-float32", tmp_path))


def test_a_whole_run_trains_as_fit_does_and_is_added_to_the_table(small, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(whole_run, "protocol_data", lambda name: small)
    monkeypatch.setattr(whole_run, "TURNS", 2)
    monkeypatch.setattr(bench, "whole_run", partial(bench.whole_run, dataset="mnist-sample", stretch=1))
    command = [*BENCH, "--only", "whole-run", "--steps", "4", "--out", str(tmp_path)]
    assert main([*command, "--seed", "3"]) == 0
    assert "tutorial loop" in capsys.readouterr().out
    monkeypatch.setattr(bench, "whole_run", partial(bench.whole_run, baselines={}))
    assert main([*command, "--seed", "3", "--head", "softmax", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["whole-run"][0]["head"] == "softmax"

    table = cs.results("whole-run-cpu-float32", tmp_path)
    assert table["steps"].tolist() == [2, 4, 4] and table["ms_curve"].map(len).tolist() == [2, 2, 2]
    assert min(table["active_curve"][1]) > 0.8  # an untrained network has few images beyond its margins
    for row in table[1:].itertuples():
        run = cs.fit(small, head=row.head, steps=4, seed=3, device=CPU, precision="float32")
        assert row.accuracy == cs.accuracy(cs.scores(run.model, small.test), small.test.labels)


def test_a_whole_run_on_another_cpu_is_kept(small, monkeypatch, pretend_cpu, tmp_path):
    monkeypatch.setattr(whole_run, "protocol_data", lambda name: small)
    monkeypatch.setattr(whole_run, "TURNS", 1)
    monkeypatch.setattr(bench, "whole_run", partial(bench.whole_run, baselines={}))
    for maker in ("AMD", "Intel", "Intel"):
        pretend_cpu(f"{maker} DEFAULT")
        assert main([*BENCH, "--only", "whole-run", "--steps", "1", "--out", str(tmp_path)]) == 0
    table = cs.results("whole-run-cpu-float32", tmp_path)
    assert [name.split()[0] for name in table["hardware"]] == ["AMD", "Intel"]


def test_the_active_share_counts_the_rows_that_have_a_gradient():
    scores = torch.tensor([[2, -1.0], [0.9, -3], [-2, 5], [3, -0.5]], requires_grad=True)
    labels = torch.tensor([0, 0, 1, 0])
    cs.one_vs_rest_hinge(scores, labels).backward()
    assert whole_run.active_share(scores, labels) == scores.grad.any(1).float().mean() == 0.5


@pytest.mark.parametrize(
    "options, message",
    [("--seed 0", "Add --only whole-run"), ("--only whole-run --steps 15", "multiple of 10")],
)
def test_a_setting_that_cannot_be_used_is_refused(options, message, capsys):
    assert main(BENCH + options.split()) != 0
    assert message in capsys.readouterr().err

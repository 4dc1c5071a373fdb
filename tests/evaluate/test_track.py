import gzip
import zipfile

import pytest
from river import anomaly, datasets, metrics

from river_sonar import SONAR
from river_sonar.evaluate import AnomalyTrack
from tests.evaluate.test_progressive import ROWS, AboveFive, Echo

KDD = "duration,src_bytes,dst_bytes,service\n0.1,2,3,0\n0.2,2,3,0\n9,9,9,1\n"
CARDS = ",".join(["Time", *(f"V{i}" for i in range(1, 29)), "Amount", "Class"]) + "\n"
PROCESSES = "timestamp,processId,parentProcessId,userId,processName,eventId,argsNum,returnValue"
STAND_INS = {
    "CreditCard": ("creditcard.csv", CARDS + ("1," * 30 + "0\n") * 3),
    "HTTP": ("kdd99_http.csv", KDD),
    "SMTP": ("smtp.csv", KDD),
    "BETH": ("host.csv", f"{PROCESSES},sus,evil\n" + "1.5,2,1,0,sshd,3,4,0,1,1\n" * 3),
}
REMOTE = [name for name in STAND_INS if hasattr(datasets, name)]


@pytest.fixture
def archives(tmp_path, monkeypatch):
    """Points each of River's remote sets at a small archive in the folder that this returns."""
    monkeypatch.setenv("RIVER_DATA", str(tmp_path / "river_data"))
    set_up = datasets.base.RemoteDataset.__init__

    def set_up_stand_in(self, **about):
        name = type(self).__name__
        local = {"url": (tmp_path / f"{name}.zip").as_uri(), "size": len(STAND_INS[name][1])}
        set_up(self, **about | local | {"n_samples": 3})

    monkeypatch.setattr(datasets.base.RemoteDataset, "__init__", set_up_stand_in)
    for name, (filename, text) in STAND_INS.items():
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.writestr(filename, text)
    return tmp_path


def names(track):
    return [type(dataset).__name__ for dataset in track]


def test_a_track_runs_a_clone_and_yields_river_metrics():
    model = AboveFive(Echo())
    checkpoints = list(AnomalyTrack(datasets=[ROWS]).run(model, ROWS, n_checkpoints=2))
    assert [(c["Step"], c["TypeIIError"].get()) for c in checkpoints] == [(3, 0), (5, 0.5)]
    assert isinstance(checkpoints[0]["ROCAUC"], metrics.base.Metric)
    assert model.anomaly_detector.calls == []


@pytest.mark.skipif(not hasattr(datasets, "Shuttle"), reason="Shuttle arrives in River 0.26")
def test_the_default_track_is_shuttle():
    assert [type(dataset) for dataset in AnomalyTrack()] == [datasets.Shuttle]


def test_the_default_track_works_without_shuttle(monkeypatch):
    monkeypatch.delattr(datasets, "Shuttle", raising=False)
    track = AnomalyTrack(learn_on="normal")
    (dataset,) = track
    *_, last = track.run(anomaly.HalfSpaceTrees(n_trees=3, seed=1), dataset)
    assert last["Step"] == dataset.n_samples
    assert last["ROCAUC"].get() > 0.8


def test_nothing_is_downloaded_unless_it_is_allowed(archives):
    with pytest.warns(UserWarning, match="not downloaded.*download=True"):
        track = AnomalyTrack(datasets=REMOTE)
    assert (names(track), list(track.skipped)) == ([], REMOTE)
    assert not list((archives / "river_data").iterdir())


@pytest.mark.filterwarnings("ignore:Skipped (Shuttle|BETH). this release")
def test_allowed_sets_are_downloaded_once_and_run(archives):
    assert names(AnomalyTrack(download=True))[-len(REMOTE) :] == REMOTE
    for archive in archives.glob("*.zip"):
        archive.unlink()
    track = AnomalyTrack(datasets=REMOTE)
    assert names(track) == REMOTE
    for dataset in track:
        assert [c["Step"] for c in track.run(SONAR(), dataset, n_checkpoints=1)] == [3]


def test_a_failed_download_skips_only_that_set(archives):
    (archives / "CreditCard.zip").unlink()
    (archives / "HTTP.zip").write_text("<html>Moved</html>")
    with pytest.warns(UserWarning, match="the download from file:.* failed"):
        track = AnomalyTrack(datasets=["CreditCard", "HTTP", "SMTP"], download=True)
    assert (names(track), list(track.skipped)) == (["SMTP"], ["CreditCard", "HTTP"])


def test_a_download_that_is_cut_short_is_skipped(archives):
    with zipfile.ZipFile(archives / "SMTP.zip", "w") as archive:
        archive.writestr("smtp.csv", KDD[:-4])
    with pytest.warns(UserWarning, match="not the size"):
        assert not names(AnomalyTrack(datasets="SMTP", download=True))


def test_a_set_that_this_river_lacks_is_skipped_and_an_unknown_name_refused(monkeypatch):
    monkeypatch.delattr(datasets, "BETH", raising=False)
    with pytest.warns(UserWarning, match="Skipped BETH: .*Upgrade River"):
        assert not names(AnomalyTrack(datasets=["BETH"]))
    with pytest.raises(ValueError, match="one of Shuttle, CreditCard"):
        AnomalyTrack(datasets=["Bananas"])


def test_a_folder_gives_each_labelled_file_and_says_what_it_passed_over(tmp_path):
    (tmp_path / "site").mkdir()
    lines = "time;flow;heat;fault\n2025-03-14 09:57;1,5;;normal\n2025-03-14 09:58;9,5;2,5;attack\n"
    (tmp_path / "site" / "pump.csv.gz").write_bytes(gzip.compress(lines.encode()))
    (tmp_path / "fan.jsonl").write_text('{"rpm": 2.5, "fault": true}\n{"rpm": 3.5}\n')
    (tmp_path / "bare.csv").write_text("flow,heat\n1.5,2.5\n")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    with pytest.warns(UserWarning) as notes:
        track = AnomalyTrack(folder=tmp_path, label="fault")
    fan, pump = track
    assert (fan.name, fan.n_samples, list(fan)) == ("fan.jsonl", 1, [({"rpm": 2.5}, True)])
    assert list(pump) == list(pump) == [({"flow": 1.5}, False), ({"flow": 9.5, "heat": 2.5}, True)]
    assert list(track.skipped) == ["bare.csv"] and "fault" in track.skipped["bare.csv"]
    assert "fan.jsonl: Rows left out as broken or unlabelled: 1." in [str(n.message) for n in notes]


@pytest.mark.parametrize(("name", "reason"), [("absent", "no such folder"), ("", "no files")])
def test_a_folder_with_nothing_in_it_is_skipped(name, reason, tmp_path):
    with pytest.warns(UserWarning, match=reason):
        assert AnomalyTrack(datasets=[ROWS], folder=tmp_path / name).datasets == [ROWS]

import csv
import json

import pytest

from benchmarks.track.__main__ import main
from benchmarks.track.models import SLOW, contenders
from river_sonar.datasets import Clusters


def test_the_command_writes_rivers_table_for_every_model(tmp_path, capsys):
    (tmp_path / "data").mkdir()
    stream = Clusters(phase_length=500, anomaly_rate=0.02, seed=1)
    lines = [f"{x['x1']},{x['x2']},{int(y)}" for x, y in stream]
    (tmp_path / "data" / "plane.csv").write_text("\n".join(["a,b,label", *lines, ""]))
    main(["--folder", str(tmp_path / "data"), "--output", str(tmp_path)])

    with open(tmp_path / "anomaly_detection.csv", newline="") as file:
        table = list(csv.DictReader(file))
    assert list(table[0])[:4] == ["step", "track", "model", "dataset"]
    assert list(table[0])[-2:] == ["Memory in Mb", "Time in s"]
    last = {line["model"]: line for line in table if line["step"] == "500"}
    assert set(last) == set(contenders()) - set(SLOW)
    assert len(table) == 50 * len(last)
    assert float(last["SONAR"]["ROCAUC"]) > 0.8
    details = json.loads((tmp_path / "details.json").read_text())["Anomaly detection"]
    assert list(details["Dataset"]) == ["plane.csv"]
    assert "| plane.csv | SONARC" in capsys.readouterr().out


def test_the_command_says_why_it_has_nothing_to_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("RIVER_DATA", str(tmp_path))
    with pytest.raises(SystemExit, match="no data set"):
        main(["--dataset", "SMTP", "--output", str(tmp_path)])
    assert "Skipped SMTP: it is not downloaded" in capsys.readouterr().err

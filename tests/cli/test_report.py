from hornbeam.cli.app import run


def fit(folder, *options):
    table = folder / "table.csv"
    table.write_text("size,kind\n1,a\n2,a\n8,b\n9,b\n")
    return run(["fit", str(table), "--target", "kind", *map(str, options)])


def test_fit_writes_a_report_with_its_sizes(tmp_path):
    assert fit(tmp_path, "--algorithm", "id3", "--report", tmp_path / "report.html") == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<title>Predicting kind</title>" in page
    assert 'id="curve"' in page


def test_the_report_overwrites_neither_the_table_nor_the_model(tmp_path, capsys):
    assert fit(tmp_path, "--report", tmp_path / "table.csv") != 0
    assert (tmp_path / "table.csv").read_text().startswith("size,kind")
    assert fit(tmp_path, "--report", tmp_path / "both", "-o", tmp_path / "both") != 0
    assert "--output and --report" in capsys.readouterr().err
    assert not (tmp_path / "both").exists()

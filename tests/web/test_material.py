import pytest

from corotrace.web.material import Material


@pytest.fixture
def material(tmp_path, write_ecgs):
    write_ecgs(tmp_path / "uploads/ecgs", "scans/north/1.csv", "scans/south/1.csv", "scans/south/2.csv")
    (tmp_path / "uploads/ecgs/scans/south/2.csv.corotrace.json").write_text("{}")
    (tmp_path / "uploads/ecgs/scans/labels.csv").write_text("file,label\nsouth/2.csv,normal\n")
    (tmp_path / "uploads/sheets").mkdir()
    (tmp_path / "uploads/sheets/cohort.csv").write_text("file,label\n")
    return Material(tmp_path / "uploads", None, ())


def test_sheets_are_told_from_ecgs(material):
    assert material.inventory() == {"sheets": ["sheets/cohort.csv", "ecgs/scans/labels.csv"], "ecgs": 3}


@pytest.mark.parametrize("cell", ["2.csv", "south/2.csv", "data/scans/south/2.csv", "..\\scans\\south\\2.csv"])
def test_a_sheet_finds_an_ecg_and_its_correction_from_wherever_it_lay(material, cell):
    path = material.beside_its_ecgs(material.sheet("sheets/cohort.csv"), [cell], "cohort").parent / cell.replace(
        "\\", "/"
    )
    assert path.read_bytes() == (material.uploads / "ecgs/scans/south/2.csv").read_bytes()
    assert path.with_name("2.csv.corotrace.json").exists()
    assert not material.strays([str(path)])


@pytest.mark.parametrize("cell", ["1.csv", "west/2.csv", "../../../../../../../2.csv"])
def test_a_name_that_fits_two_ecgs_or_none_leads_to_no_file(material, cell):
    assert not (material.beside_its_ecgs(material.sheet("sheets/cohort.csv"), [cell], "cohort").parent / cell).exists()


def test_a_path_elsewhere_is_allowed_only_for_the_original_of_an_upload(material, tmp_path):
    (tmp_path / "2.csv").write_bytes((material.uploads / "ecgs/scans/south/2.csv").read_bytes())
    (tmp_path / "1.csv").write_text("another patient")
    assert material.strays([str(tmp_path / name) for name in ("1.csv", "2.csv")]) == {str(tmp_path / "1.csv")}

import pytest

from benchmarks.cath_lab import make_sheets
from corotrace.errors import UsageError
from corotrace.formats.sheet import read_sheet
from corotrace.study import angiography as reasons
from corotrace.study.angiography import label_cohort
from corotrace.study.angiography_options import AngiographyOptions

DATED = {"ecg_date": "date", "angio_date": "date"}


@pytest.fixture
def join(tmp_path):
    """Each ECG's label, or the reason that it has none, and the whole result."""

    def join(ecgs, angiographies, **options):
        (tmp_path / "ecgs.csv").write_text("\n".join(["patient,date", *ecgs]))
        (tmp_path / "cath.csv").write_text("\n".join(["MRN,date,label,age", *angiographies]))
        options = AngiographyOptions(angiography=tmp_path / "cath.csv", **options)
        result = label_cohort(read_sheet(tmp_path / "ecgs.csv"), options)
        fates = [(row, each.reason) for each in result.exclusions for row in each.rows]
        return [fate for _, fate in sorted([*fates, *zip(result.sheet.rows, result.labels, strict=True)])], result

    return join


@pytest.mark.parametrize("seed", [0, 1])
def test_an_untidy_cohort_of_2000_gives_exactly_the_labels_that_it_was_made_from(tmp_path, seed):
    path, options, truth = make_sheets(tmp_path, 2000, seed)
    result = label_cohort(read_sheet(path), options)
    assert dict(zip(result.sheet.text("File"), result.labels, strict=True)) == truth
    assert len(truth) + sum(len(each.rows) for each in result.exclusions) == 2000
    assert len(result.exclusions) == 6
    assert result.source_columns == {"LAD %", "LCx %", "RCA %", "Left main", "ECG date", "Cath date", "MRN"}


def test_each_ecg_takes_the_next_angiography_within_the_window(join):
    days = ["2024-01-02", "2024-01-03", "2024-01-10", "2024-01-11", "2024-01-16", ""]
    fates, result = join(
        [f"a,{day}" for day in days] + ["b,2024-01-09", ",2024-01-09"],
        ["a,2024-01-15,RCA,61", "A,2024-01-10,LAD,60"],
        window=7,
        **DATED,
    )
    assert fates == [
        reasons.TOO_EARLY.format(window=7),
        *("LAD", "LAD", "RCA"),
        *(reasons.AFTER, reasons.NO_ECG_DATE, reasons.NO_ANGIOGRAPHY, reasons.NO_PATIENT),
    ]
    assert list(result.sheet.text("age")) == ["60", "60", "61"]
    assert "0 to 7 days" in result.rule


def test_times_settle_the_day_of_the_procedure(join):
    fates, result = join(
        ["a,2024-01-10 08:00", "a,2024-01-10 15:00", "a,2024-01-10"], ["a,2024-01-10 11:00,LAD,"], **DATED
    )
    assert fates == ["LAD", reasons.AFTER, "LAD"]
    assert result.notes[0].endswith("which came first: 1.")


def test_an_ecg_never_skips_an_angiography_that_is_unlabelled_undated_or_contradicted(join):
    angiographies = [
        "a,2024-01-05,,",
        "a,2024-01-09,LAD,",
        "b,soon,NOR,",
        "b,2024-01-09,LAD,",
        "c,2024-01-09,LAD,",
        "c,2024-01-09,RCA,",
    ]
    fates, result = join([f"{patient},2024-01-01" for patient in "abc"], angiographies, **DATED)
    assert fates == [reasons.NO_LABEL, reasons.NO_ANGIO_DATE, reasons.DISAGREE]
    assert str(result.problems[0]) == 'cath.csv, row 4: date: "soon" is not a date'


def test_without_dates_only_angiographies_that_agree_give_a_label(join):
    fates, result = join(["a,1", "b,2"], ["a,1,LAD,", "a,2,LAD,", "b,3,LAD,", "b,4,NOR,"])
    assert fates == ["LAD", reasons.DISAGREE]
    assert "No dates" in result.notes[0]


def test_the_nearest_ecg_is_the_last_one_before_the_angiography(join):
    ecgs = ["a,2024-01-01", "a,2024-01-09 07:00", "a,2024-01-09 22:00", "a,2024-01-11", "b,2024-01-01"]
    fates, _ = join(ecgs, ["a,2024-01-10,LAD,", "b,2024-01-10,NOR,"], per_patient="nearest", **DATED)
    assert fates == [reasons.NOT_NEAREST, reasons.NOT_NEAREST, "LAD", reasons.AFTER, "NOR"]


def test_leading_zeros_tell_patients_apart_unless_one_sheet_has_lost_them(join):
    assert join(["007,1", "7,2", "NA,3"], ["7,1,LAD,", "007,2,RCA,", "NA,3,NOR,"])[0] == ["RCA", "LAD", "NOR"]
    fates, result = join(["007,1", "07,2", "070,3"], ["7.0,1,LAD,", "70,2,RCA,"])
    assert fates == ["LAD", "LAD", "RCA"]
    assert list(result.sheet.text("patient")) == ["007", "007", "070"]
    assert "leading zeros" in result.notes[0]


def test_a_patient_without_an_angiography_does_not_take_that_of_one_with_fewer_zeros(join):
    fates, result = join(["007,1", "7,2"], ["7,1,LAD,"])
    assert fates == [reasons.NO_ANGIOGRAPHY, "LAD"]
    assert "taken for two" in result.notes[0]
    fates, _ = join(["007,1", "7,2", "008,3"], ["7,1,LAD,", "007,1,RCA,", "8,1,LCX,"])
    assert fates == ["RCA", "LAD", reasons.NO_ANGIOGRAPHY]


def test_sheets_are_joined_by_the_id_that_both_have(tmp_path):
    (tmp_path / "ecgs.csv").write_text("Subject No,MRN\n1,2\n2,1\n")
    (tmp_path / "cath.csv").write_text("MRN,label\n1,LAD\n2,RCA\n")
    ecgs, options = read_sheet(tmp_path / "ecgs.csv"), AngiographyOptions(angiography=tmp_path / "cath.csv")
    assert list(label_cohort(ecgs, options).labels) == ["RCA", "LAD"]
    with pytest.raises(UsageError, match='Did you mean "MRN"'):
        label_cohort(ecgs, options, patient="MRNN")


def test_one_sheet_may_hold_both_dates(tmp_path):
    rows = [
        "ecg,cath,LAD",
        "2024-01-01,2024-01-05,80",
        "2024-01-06,2024-01-05,80",
        "2023-01-01,2024-01-05,0",
        "2024-01-01,,0",
    ]
    (tmp_path / "all.csv").write_text("\n".join(rows))
    options = AngiographyOptions(stenosis="LAD=LAD", ecg_date="ecg", angio_date="cath")
    result = label_cohort(read_sheet(tmp_path / "all.csv"), options)
    assert list(result.labels) == ["LAD"]
    assert [each.rows for each in result.exclusions] == [(5,), (3,), (4,)]

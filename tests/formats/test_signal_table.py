import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from benchmarks.sample_exports import known_ecg
from corotrace.ecg import LEADS
from corotrace.errors import InputError
from corotrace.reading import ReadOptions, is_ecg_file, read

ECG = known_ecg(2, 250)
TIME_S = np.arange(500) / 250
MV = pd.DataFrame(ECG.signals.T.round(3), columns=LEADS)
UV = (MV * 1000).round().astype(int)
TABLE = pd.concat([pd.Series(TIME_S, name="time_s"), MV], axis=1)
TEXT = TABLE.to_csv(index=False, lineterminator="\n")


@pytest.fixture(scope="module")
def read_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "a.csv"

    def read_text(text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        assert is_ecg_file(path)
        return read(path, ReadOptions(**options))[0]

    return read_text


def assert_same(result, doubts=0):
    assert (result.ecg.rate_hz, len(result.doubts)) == (250, doubts)
    assert np.abs(result.ecg.signals - ECG.signals).max() < 0.0011


@settings(phases=[Phase.generate])
@given(
    separator=st.sampled_from(";\t|,"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    name=st.sampled_from(["{}", "Lead {}", "ECG_{}", " {} "]),
    unit=st.sampled_from([("", 1), (" (mV)", 1), (" [µV]", 1000), ("_uV", 1000), ("/V", 0.001)]),
    time=st.sampled_from([("time_s", 1), ("Time (ms)", 1000), ("t", 1), ("TIME", 1000), ("ms", 1000)]),
    above=st.sampled_from(["", 'Müller, 5" strip\r\n\r\n', "# leads: I, II, V1\r\n", "a;b;c\r\n;;\r\n"]),
    order=st.permutations(LEADS),
    in_rows=st.booleans(),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_way_of_saving_gives_the_same_ecg(
    read_text, separator, decimal, encoding, name, unit, time, above, order, in_rows, quoting
):
    table = pd.DataFrame(
        {time[0]: TIME_S * time[1]} | {name.format(lead) + unit[0]: MV[lead] * unit[1] for lead in order}
    )
    text = (table.T if in_rows else table).to_csv(
        sep=separator, decimal=decimal, index=in_rows, header=not in_rows, quoting=quoting
    )
    assert_same(read_text(above + text, encoding))


def grouped(mark):
    lines = UV.assign(time=np.arange(500) * 4).map(lambda value: f"{value:,}".replace(",", mark))
    return lines.rename(columns=dict(zip(LEADS, (f"{lead} (uV)" for lead in LEADS), strict=True))).to_csv(
        sep=";", index=False
    )


HEADER, BODY = TEXT.split("\n", 1)
CLOCK = MV.set_index(pd.Index([f"'0:{s:06.3f}'" for s in TIME_S], name="'Elapsed time'")).to_csv(lineterminator="\n")
SAVED = {
    "with an index": TABLE.to_csv(),
    "from R": HEADER + "\n" + TABLE.to_csv(header=False),
    "from numpy": "# " + TEXT.replace(",", " "),
    "aligned": TABLE.to_string(index=False),
    "from rdsamp": CLOCK.replace("\n", "\n'hh:mm:ss.mmm'" + ",'mV'" * 12 + "\n", 1),
    "empty rows": TEXT.replace("\n1.0,", "\n\n,,,,,,,,,,,,\n1.0,"),
    "a repeated header": TEXT.replace("\n1.0,", f"\n{HEADER}\n1.0,"),
    "a total and a footer": TEXT + "Total" + ",1" * 12 + "\nExported on Monday\n",
    "a true minus": TEXT.replace("-", "−"),
    "dates and times across midnight": TABLE.assign(
        time_s=pd.Timestamp("2024-01-31 23:59:59") + pd.to_timedelta(TIME_S, unit="s")
    ).to_csv(index=False),
    "a late start": TABLE.assign(time_s=TIME_S + 3600).to_csv(index=False),
    "thousands with commas": grouped(","),
    "thousands with points": grouped("."),
    "a rate in a note": "Sampling frequency: 0.25 kHz\n" + MV.to_csv(index=False),
    "a unit in a note": "fs = 250\nAmplitude unit: microvolts\n" + UV.to_csv(index=False),
    "counts with a step": "Sample rate,250 Hz\nResolution,0.5 uV/LSB\n" + (UV * 2).to_csv(index=False),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_what_other_programs_write_gives_the_same_ecg(read_text, text):
    assert_same(read_text(text))


def test_a_workbook_is_read_from_the_sheet_that_has_the_leads(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"name": ["x"]}).to_excel(book, sheet_name="Patient")
        TABLE.to_excel(book, sheet_name="Signal", startrow=2, startcol=1, index=False)
    pd.DataFrame({"file": ["a.png"], "label": ["LAD"]}).to_excel(tmp_path / "labels.xlsx")
    assert_same(read(tmp_path / "a.xlsx")[0])
    assert (is_ecg_file(tmp_path / "a.xlsx"), is_ecg_file(tmp_path / "labels.xlsx")) == (True, False)


def test_an_unstated_unit_is_a_doubt_until_the_user_states_it(read_text):
    text = UV.to_csv(index=False)
    assert_same(guessed := read_text(text, rate_hz=250), doubts=1)
    assert "read as µV" in guessed.reason
    assert_same(read_text(text, rate_hz=250, unit="uV"))


def test_options_do_not_overrule_what_the_table_states(read_text):
    assert_same(read_text(TEXT.replace("V6", "V6 (mV)"), rate_hz=500, unit="uV"))


@pytest.mark.parametrize("rate_hz", [128, 360, 1000, 2000])
def test_rounded_times_give_the_true_rate(read_text, rate_hz):
    table = pd.DataFrame(known_ecg(4, rate_hz).signals.T, columns=LEADS).assign(time=np.arange(4 * rate_hz) / rate_hz)
    assert read_text(table.round(3).to_csv(index=False)).ecg.rate_hz == rate_hz


def test_skipped_rows_become_a_gap(read_text):
    ecg = read_text(TABLE.drop([7, *range(100, 150)]).to_csv(index=False)).ecg
    assert (ecg.rate_hz, np.flatnonzero(np.isnan(ecg["I"])).tolist()) == (250, [7, *range(100, 150)])


def test_leads_filled_up_with_zeros_are_blank_there(read_text):
    table = pd.DataFrame(known_ecg(5, 100).signals.T, columns=LEADS)
    table.loc[250:, "V1"] = 0
    assert np.flatnonzero(np.isnan(read_text(table.to_csv(), rate_hz=100).ecg["V1"])).tolist() == list(range(250, 500))


REFUSED = {
    "--rate": MV.to_csv(index=False),
    "samples or ms": MV.rename_axis("time").to_csv(),
    "no lead names": TABLE.to_csv(index=False, header=False),
    "column numbers": MV.set_axis([f"V{n}" for n in range(1, 13)], axis=1).to_csv(index=False),
    "no samples": HEADER,
    "line 252: the value of I is not a number": TEXT.replace("\n1.0,", "\n1.0,Smith"),
    "sample 1 has no time": TEXT.replace("\n0.0,", "\n#DIV/0!,"),
    "more cells than there are labels": TEXT.replace(".", ","),
    "line 252 has more cells": TEXT.replace("\n1.0,", "\n1.0,0.5,"),
    "does not rise": TEXT + BODY,
    "cut short": TEXT[:-30],
    "not in a unit of voltage": TEXT.replace("V6", "V6 (counts)"),
    "both named lead II": TEXT.replace("III", "DII"),
}


@pytest.mark.parametrize(("cause", "text"), REFUSED.items(), ids=REFUSED)
def test_an_ambiguous_or_broken_table_names_the_cause(read_text, cause, text):
    with pytest.raises(InputError, match=cause):
        read_text(text)

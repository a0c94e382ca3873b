"""The shipped model through the page reader: on a hospital's pages, and on fold 9 printed and photographed.

AUC on a few pages is mostly noise; the change in probability is steady sooner. --full takes all 2,183 records.
"""

import argparse
import hashlib
import io
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from PIL import Image

from benchmarks.processes import DATA
from benchmarks.territory import chances, interval, resampled_auc, verdict_on
from corotrace.errors import InputError
from corotrace.metrics import weighted_auc
from corotrace.metrics.delong import delong_interval
from corotrace.models.territory import CLASSES, Verdict
from corotrace.paper.document import Document
from corotrace.paper.page import PageOptions
from corotrace.paper.picture import picture_sheets
from corotrace.synth.degrade import photograph
from corotrace.synth.printer import print_ecg
from training.ptbxl import TEST_FOLD, as_printed, labels, record, truth

# Rarest first. A plain sample of a few hundred would hold a handful of LCX records.
STRATA = ("LCX", "LAD", "RCA", "OTHER", "NOR")


def verdict_on_page(source: Path | bytes) -> Verdict:
    try:
        [page] = Document(source, is_pdf=False).pages(PageOptions())
    except InputError as error:
        return Verdict(dict.fromkeys(CLASSES, np.nan), "failed", (str(error),))
    verdict = verdict_on(page.to_ecg())
    return Verdict(verdict.probabilities, verdict.predicted, page.doubts + verdict.doubts)


def _as_file(picture: np.ndarray, kind: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, kind, quality=90)
    return file.getvalue()


def _through_paper(row: int) -> dict[str, Verdict]:
    ecg = record(row)
    picture = print_ecg(ecg.resampled()).picture
    return {
        "signal": verdict_on(ecg),
        "its printed 2.5 s, never on paper": verdict_on(as_printed(ecg)),
        "printed and read": verdict_on_page(_as_file(picture, "BMP")),
        "printed, photographed and read": verdict_on_page(
            _as_file(photograph(picture, np.random.default_rng(row)), "JPEG")
        ),
    }


def _counts(verdicts: list[Verdict]) -> str:
    failed = sum(verdict.predicted == "failed" for verdict in verdicts)
    return f"{failed} failed, {sum(bool(verdict.doubts) for verdict in verdicts) - failed} check"


def print_hospital(count: int | None, parallel: Parallel) -> None:
    sheet = pd.read_csv(DATA / "pages" / "hospital.csv").iloc[:count]
    pixels = [hashlib.sha256(next(picture_sheets(DATA / "pages" / file)).data).digest() for file in sheet["file"]]
    sheet = sheet[~pd.Series(pixels).duplicated()]
    verdicts = parallel(delayed(verdict_on_page)(DATA / "pages" / file) for file in sheet["file"])
    scores, infarct = chances(verdicts), (sheet["label"] != "normal").to_numpy()
    read = np.isfinite(scores[:, 0])
    print(f"Hospital: {len(sheet)} different pages, {_counts(verdicts)}. Normal against infarction (target 0.97):")
    for name, score in (("1 - p_NOR", 1 - scores[:, 0]), ("the likeliest vessel", scores[:, 1:].max(axis=1))):
        print("  by {}: AUC {:.3f} ({:.3f} to {:.3f})".format(name, *delong_interval(infarct[read], score[read])))
    print(pd.crosstab(sheet["label"].to_numpy(), [each.predicted for each in verdicts], colnames=["predicted"]))


def sample(count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Records of fold 9, equally many of each class, and how many of the fold's records each stands for."""
    fold = labels()[labels()["fold"] == TEST_FOLD].sample(frac=1, random_state=0)
    rarest = fold["label"].map(lambda label: next(name for name in STRATA if name in label))
    drawn = rarest.groupby(rarest).head(count // len(STRATA)) if count else rarest
    return drawn.index.to_numpy(), drawn.map(rarest.value_counts() / drawn.value_counts()).to_numpy()


def print_round_trip(count: int | None, parallel: Parallel) -> None:
    rows, weights = sample(count)
    routes = pd.DataFrame(parallel(delayed(_through_paper)(row) for row in rows))
    signals = list(routes.pop("signal"))
    print(f"\n{len(rows)} records of fold 9. Targets for AUC lost: 0.01 printed, 0.005 photographed.")
    for name, verdicts in routes.items():
        read = np.isfinite(chances(list(verdicts))[:, 0])
        kept, shares, pair = rows[read], weights[read], [chances(list(each))[read] for each in (signals, verdicts)]
        before, after = (np.nanmean(weighted_auc(truth(CLASSES)[kept], scores, shares[None])) for scores in pair)
        lost = interval(np.subtract(*(resampled_auc(kept, scores, shares) for scores in pair)))
        same = np.array([one.predicted == other.predicted for one, other in zip(signals, verdicts, strict=True)])
        moved = np.average(np.abs(np.subtract(*pair)).mean(axis=1), weights=shares)
        print(f"{name}: {_counts(list(verdicts))}")
        print(f"  AUC {before:.4f} from the signal, {after:.4f} so; lost {before - after:.4f} {lost}")
        print(f"  same answer {np.average(same[read], weights=shares):.1%}, mean change in probability {moved:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hospital", type=int, help="how many hospital pages; all by default, 0 for none")
    parser.add_argument("--records", type=int, default=30, help="how many records to print; 0 for none")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    with Parallel(options.jobs) as parallel:
        if options.hospital != 0:
            print_hospital(options.hospital, parallel)
        if options.records:
            print_round_trip(None if options.full else options.records, parallel)


if __name__ == "__main__":
    main()

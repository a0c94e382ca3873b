"""Fit the beat shapes that `corotrace.synth.simulate` draws from: python -m training.simulator

Only means and covariances of groups of records are stored, never a record.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from corotrace.beats import BEAT_TIMES_S, Beats
from corotrace.ecg import LEADS
from corotrace.synth.simulate import CHANNELS, RATE_POWERS, STAGE_SAMPLES, STATISTICS, TERRITORIES, stage_times
from training.ptbxl import TEST_FOLD, beat_store, labels

COMPONENTS, KINDS, FACTORS = 80, 6, 24
# A simulated ECG should be a textbook case, so only the clearest records of each territory are used.
CLEAREST = {"NOR": 0.6, "LAD": 0.5, "LCX": 0.6, "RCA": 0.45}
BEFORE_P_S, AFTER_T_S = 0.01, 0.07


def _shape(beats: Beats) -> tuple[np.ndarray, np.ndarray] | None:
    """A beat on the simulator's time axis and the log lengths of its stages, if it is a clean sinus beat."""
    waves, rr_s = beats.waves, 60 / beats.heart_rate_bpm
    knots = (waves.p_onset_s - BEFORE_P_S, waves.qrs_onset_s, waves.qrs_offset_s, waves.t_peak_s, waves.t_offset_s)
    stages_s = np.diff((*knots, waves.t_offset_s + AFTER_T_S))
    usual = 0.12 < stages_s[0] < 0.24 and stages_s[1] < 0.13 and stages_s[3] > 0.05 and stages_s.sum() < rr_s
    if not usual or beats.missing_leads or beats.rr_variation > 0.08 or beats.noise_mv.max() > 0.03:
        return None
    times_s = knots[0] + stage_times(stages_s)
    shape = np.array([np.interp(times_s, BEAT_TIMES_S, beats.median[LEADS.index(lead)]) for lead in CHANNELS])
    # Both ends are brought to 0, so that beats join without a step.
    shape -= shape[:, :1]
    shape -= shape[:, -1:] * np.clip((times_s - waves.t_peak_s) / (times_s[-1] - waves.t_peak_s), 0, 1)
    return shape.ravel(), np.log(stages_s / rr_s**RATE_POWERS)


def _mixture(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shares, means and covariance factors of a few kinds of beat."""
    shapes = points[:, len(STAGE_SAMPLES) :]
    kind = KMeans(KINDS, n_init=3, random_state=0).fit_predict(shapes / np.linalg.norm(shapes, axis=1, keepdims=True))
    groups = [points[kind == each] for each in range(KINDS)]
    factors = []
    for group in groups:
        variances, directions = np.linalg.eigh(np.cov(group.T))
        factors.append((directions * np.sqrt(variances.clip(0)))[:, -FACTORS:])
    return np.bincount(kind) / kind.size, np.array([group.mean(axis=0) for group in groups]), np.array(factors)


def main() -> None:
    sheet, store = labels(), beat_store()
    rows = np.flatnonzero(sheet["label"].isin(TERRITORIES) & (sheet["fold"] != TEST_FOLD) & store.found)
    fitted = {row: shape for row in rows if (shape := _shape(store[row]))}
    territory = sheet["label"].to_numpy()[list(fitted)]
    shapes, stages = map(np.array, zip(*fitted.values(), strict=True))

    basis = np.linalg.eigh(shapes.T @ shapes)[1][:, -COMPONENTS:].T
    squeezed = np.arcsinh(shapes[:, ::3] / 0.1)
    judge = LinearDiscriminantAnalysis("lsqr", shrinkage=0.02, priors=np.full(4, 0.25)).fit(squeezed, territory)
    clarity = dict(zip(judge.classes_, judge.predict_proba(squeezed).T, strict=True))
    points = np.hstack([stages, shapes @ basis.T])
    mixtures = []
    for name in TERRITORIES:
        own = territory == name
        clear = own & (clarity[name] >= np.quantile(clarity[name][own], 1 - CLEAREST[name]))
        mixtures.append(_mixture(points[clear]))
        print(f"{name}: {clear.sum()} records; the smallest kind has {mixtures[-1][0].min() * clear.sum():.0f}")
    shares, means, factors = (np.array(part, np.float16) for part in zip(*mixtures, strict=True))
    np.savez_compressed(STATISTICS, basis=basis.astype(np.float16), shares=shares, means=means, factors=factors)


if __name__ == "__main__":
    main()

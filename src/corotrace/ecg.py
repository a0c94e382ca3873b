"""The one in-memory recording that every reader returns."""

from dataclasses import dataclass

import numpy as np

LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
RATE_HZ = 500.0

# Each limb lead as a sum of I and II (Einthoven and Goldberger).
LIMB_FROM_I_II = np.array([[1, 0], [0, 1], [-1, 1], [-0.5, -0.5], [1, -0.5], [-0.5, 1]])


@dataclass(frozen=True, eq=False)
class Ecg:
    """Twelve leads on one time axis.

    `signals` has shape (12, samples), in the order of `LEADS`, in mV, and is NaN wherever nothing was recorded.
    """

    signals: np.ndarray
    rate_hz: float = RATE_HZ

    def __getitem__(self, lead: str) -> np.ndarray:
        return self.signals[LEADS.index(lead)]

    @property
    def duration_s(self) -> float:
        return self.signals.shape[1] / self.rate_hz

    @property
    def missing_leads(self) -> tuple[str, ...]:
        return tuple(lead for lead in LEADS if not np.isfinite(self[lead]).any())

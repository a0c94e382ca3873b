"""The words that the word network tells apart, in the order of its outputs."""

from corotrace.ecg import LEADS

NOTHING = ""
EXTRA_LEADS = ("V3R", "V4R", "V7", "V8", "V9")
LEAD_LABELS = (*LEADS, "-aVR", *EXTRA_LEADS)
SPEEDS = ("25mm/s", "50mm/s", "12.5mm/s")
GAINS = ("5mm/mV", "10mm/mV", "20mm/mV", "10/5mm/mV", "20/10mm/mV")
VOCABULARY = (NOTHING, *LEAD_LABELS, *SPEEDS, *GAINS)

# A word is read from a crop of this width and height, in which its lead name or number lies at this point.
# The room on the right is for the unit.
CROP_PX = (176, 48)
CROP_CENTRE_PX = (52, 24)

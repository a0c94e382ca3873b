"""From a 12-lead ECG on paper or on disk to the coronary territory, and the study behind it."""

"""From a picture or a PDF to an ECG. Callers import its heavy modules only once they meet a page."""

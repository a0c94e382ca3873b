"""From a picture or a PDF to an ECG."""

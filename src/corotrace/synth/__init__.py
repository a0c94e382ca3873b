"""Simulate an ECG, print it, and degrade the print."""

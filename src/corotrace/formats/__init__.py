"""Files in and out. Each module imports its own library, so importing the package costs nothing."""

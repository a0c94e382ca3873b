"""One module for each command: from inputs to an output folder."""

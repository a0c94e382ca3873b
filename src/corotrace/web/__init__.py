"""The local web page: the same workflows as the command line, for a browser."""

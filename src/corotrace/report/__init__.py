"""Results as figures, tables and offline HTML pages."""

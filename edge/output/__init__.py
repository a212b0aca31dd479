"""The files that `masthead track` writes."""

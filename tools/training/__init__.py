"""Networks, data, losses and export for the shipped models."""

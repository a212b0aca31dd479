"""From tracks and instruments to targets, coverage and alarms."""

"""Frames from files, folders, devices and streams, into the ring."""

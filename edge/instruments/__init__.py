"""NMEA 0183, AIS and serial IMUs: from ports to bytes, and from bytes to records."""

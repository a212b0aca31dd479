"""Neural networks on the board: the detector and the appearance embedding."""

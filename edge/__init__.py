"""Masthead: a camera lookout for boats."""

__version__ = "0.1.0"

"""Masthead: a camera lookout for boats."""

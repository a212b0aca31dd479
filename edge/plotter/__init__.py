"""Camera targets for a chart plotter, as the TTM sentences that a radar would send."""

"""Processes, and what joins them: the supervisor, the table, the frame ring and the channels."""

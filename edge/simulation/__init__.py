"""A seeded voyage with exact truth, and the video and bytes that a boat's sensors would make."""

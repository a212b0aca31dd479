"""What a target can be called. A model's type outputs come in this order."""

KINDS = ("vessel", "buoy", "ferry", "ship", "small_boat", "kayak", "sailboat", "speedboat")
VESSEL = KINDS.index("vessel")
BUOY = KINDS.index("buoy")

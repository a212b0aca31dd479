"""The camera's own motion and the state of its view, from the picture and the instruments."""

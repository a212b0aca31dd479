"""The web display and the JSON API."""

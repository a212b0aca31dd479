"""Setting a board up: the service's installation, and the self-test."""

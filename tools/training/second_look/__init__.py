"""Making the second look: DINOv2-small, adapted to boats, under a small detection head."""

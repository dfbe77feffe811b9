"""What the camera says about the wall."""

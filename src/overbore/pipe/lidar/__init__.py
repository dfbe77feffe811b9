"""What the LiDAR says about the wall."""

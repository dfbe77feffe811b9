"""What the ultrasonic probe says about the wall."""

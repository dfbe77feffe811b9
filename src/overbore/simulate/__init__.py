"""Small simulated surveys for the demo and the tests."""

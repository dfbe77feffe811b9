"""The report, served on this machine, with a person's decisions stored as they are made."""

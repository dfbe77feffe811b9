"""A result folder, with its decisions, in the formats that clients and their programs take."""

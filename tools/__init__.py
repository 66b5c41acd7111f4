"""The parts of ./dev. They need only the standard library."""

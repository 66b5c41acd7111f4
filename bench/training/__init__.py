"""Whole training steps, with and without Sylvite."""

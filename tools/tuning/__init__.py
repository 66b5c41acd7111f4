"""./dev tune: searches for a faster kernel for one call."""

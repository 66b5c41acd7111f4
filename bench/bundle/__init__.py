"""What runs when the archive of `./dev bundle` does. It needs only the standard library."""

"""Keeps the private modules' names out of pickles, so that a release is free to change them."""

import sys


def publish(package: str) -> None:
    """Makes the functions and classes in a package's `__all__` name it as their home."""
    module = sys.modules[package]
    for name in module.__all__:
        if callable(member := getattr(module, name)):
            member.__module__ = package

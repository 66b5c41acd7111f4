"""Huge pages for embedding tables, whose lookups otherwise wait on the TLB."""

from sylvite import _core
from sylvite._borrowing import borrow, package_of


def use_huge_pages(table: object) -> None:
    """Asks the system to move an array's memory to huge pages. No value or address changes.

    Where the system refuses, and for an array on a GPU, it does nothing.
    """
    # No value is read, so a parameter is welcome as it is.
    values = table.detach() if package_of(table) == "torch" and hasattr(table, "detach") else table
    _core.use_huge_pages(borrow("table", values, writable=False))

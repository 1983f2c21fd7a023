"""Merges the packs' listings, and maps each published name and URI back to its pack."""

from packhost.catalogue.catalogue import Catalogue, Member
from packhost.catalogue.names import Entry, Names, could_own

__all__ = ["Catalogue", "Entry", "Member", "Names", "could_own"]

"""Everything that is asked of GitHub, through the user's own `gh`."""

from review_wave.github.address import names
from review_wave.github.fetch import fetch_pull_request

__all__ = ["fetch_pull_request", "names"]

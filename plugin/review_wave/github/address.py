"""The ways in which people and git name a pull request and its repository."""

import re
from typing import NamedTuple

from review_wave.records.run import PullRequest

_NUMBER = "([1-9][0-9]{0,9})"
_NAME = r"(?!\.\.?/)[\w.-]+"


class Address(NamedTuple):
    host: str
    repository: str
    number: int

    @classmethod
    def of(cls, pull_request: PullRequest) -> "Address":
        return cls(pull_request.host, pull_request.repository, pull_request.number)

    @property
    def endpoint(self) -> str:
        return f"repos/{self.repository}/pulls/{self.number}"


def parse(reference: str) -> Address | int | None:
    """A URL, of any tab or comment of the pull request; or a number, with or without "#"."""
    reference = reference.strip()
    if found := re.fullmatch(f"#?{_NUMBER}", reference):
        return int(found[1])
    url = rf"https?://(?:www\.)?(\w[\w.-]*)/({_NAME}/{_NAME})/pull/{_NUMBER}(?:[/?#.]\S*)?"
    if found := re.fullmatch(url, reference, re.ASCII | re.IGNORECASE):
        return Address(found[1].lower(), found[2], int(found[3]))
    return None


def names(pull_request: PullRequest, reference: str) -> bool:
    """Whether a number or URL names this pull request. Nothing is asked of GitHub."""
    named = parse(reference)
    if isinstance(named, Address):
        ours = (pull_request.host.lower(), pull_request.repository.lower(), pull_request.number)
        return (named.host, named.repository.lower(), named.number) == ours
    return named == pull_request.number


def is_remote_of(url: str, address: Address) -> bool:
    """Whether a remote's URL, in HTTPS, SSH or scp form, is the pull request's repository."""
    host, repository = re.escape(address.host), re.escape(address.repository)
    pattern = rf"(\w+://)?([^/]*@)?{host}(:\d+/|:/?|/){repository}(\.git)?/?"
    return re.fullmatch(pattern, url, re.IGNORECASE) is not None

"""Bringing a pull request's commits into a run's private object directory."""

import os
import re
from pathlib import Path
from typing import Any

from review_wave.errors import BadInput, Stopped
from review_wave.git.process import Git
from review_wave.git.repository import Repository
from review_wave.github import gh
from review_wave.github.address import Address, is_remote_of, parse
from review_wave.records.run import PullRequest
from review_wave.text import one_line


def fetch_pull_request(
    repository: Repository, reference: str, objects: Path
) -> tuple[PullRequest, str]:
    """The pull request and its description. Only `objects` is written to."""
    pull_request, description = read_pull_request(_locate(repository, reference))
    address, head = Address.of(pull_request), pull_request.head_sha
    shallow = repository.is_shallow
    if shallow:  # where git would find no merge base, or too old a one
        pull_request = pull_request.replace(base_sha=merge_base(pull_request))
    base = pull_request.base_sha
    objects.mkdir(mode=0o700, parents=True, exist_ok=True)
    git = repository.git(objects.absolute())
    _fetch(git, address, (head, base))
    if shallow and git.merge_base(base, head) != base:
        raise BadInput(
            "shallow-history",
            f"This shallow clone cuts off the commits of pull request {address.number}.",
            "Run `git fetch --unshallow`; with actions/checkout, set `fetch-depth: 0`.",
        )
    return pull_request, description


def read_pull_request(address: Address) -> tuple[PullRequest, str]:
    answer = gh.api(address.host, address.endpoint, f"read pull request {address.number}")
    with gh.expected_shape():
        # The repository may have been renamed, and the user may have typed it in another case.
        host, repository, number = _address(answer["html_url"])
        url = f"https://{host}/{repository}/pull/{number}"
        pull_request = PullRequest(
            url=url,
            host=host,
            repository=repository,
            number=number,
            title=str(answer["title"]),
            base_sha=_commit(answer["base"]),
            head_sha=_commit(answer["head"]),
        )
        return pull_request, (answer["body"] or "").replace("\r\n", "\n")


def _locate(repository: Repository, reference: str) -> Address:
    named = parse(reference)
    if named is None:
        raise BadInput(
            "no-such-pull-request",
            f"--pr: '{one_line(reference[:200])}' is not a pull request's number or URL.",
            "Give one such as 12 or https://github.com/OWNER/REPO/pull/12.",
        )
    if isinstance(named, Address):
        return named
    # gh chooses the repository, so that `gh repo set-default` and GH_REPO count.
    view = ("pr", "view", str(named), "--json", "url")
    answer = gh.run(*view, doing=f"find pull request {named}", cwd=repository.root)
    with gh.expected_shape():
        return _address(answer["url"])


def merge_base(pull_request: PullRequest) -> str:
    commits = f"{pull_request.base_sha}...{pull_request.head_sha}"
    endpoint = f"repos/{pull_request.repository}/compare/{commits}?per_page=1"
    answer = gh.api(pull_request.host, endpoint, "find the pull request's merge base")
    with gh.expected_shape():
        return _commit(answer["merge_base_commit"])


def _fetch(git: Git, address: Address, commits: tuple[str, ...]) -> None:
    """The base repository also serves a fork's commits. Git fetches nothing that it has."""
    source = f"https://{address.host}/{address.repository}.git"
    settings = {
        f"credential.https://{address.host}.helper": "!gh auth git-credential",
        "fetch.bundleURI": "",
    }
    # A remote comes first, since it has the user's way of signing in, such as SSH.
    for key, url in git.configured(r"^remote\..*\.url$"):
        if is_remote_of(url, address):
            source = key.removeprefix("remote.").removesuffix(".url")
            settings[f"remote.{source}.followRemoteHEAD"] = "never"  # git 2.48 would write a ref
            break
    job = git._replace(settings=settings).start(
        *("fetch", "--quiet", "--refmap=", "--no-tags", "--no-prune", "--no-recurse-submodules"),
        *("--no-write-fetch-head", "--no-write-commit-graph", "--", source, *commits),
    )
    job.finish(ok=(0, 1, 128))
    if job.process.returncode:
        said = one_line(" ".join(os.fsdecode(job.errors).split())[:600]).rstrip(".")
        raise Stopped(
            "fetch-failed",
            f"Cannot fetch pull request {address.number} from {one_line(source)}: {said}.",
            f"Check that `git ls-remote {one_line(source)}` works without a prompt.",
        )


def _address(url: str) -> Address:
    if isinstance(address := parse(url), Address):
        return address
    raise ValueError(f"not a pull request's URL: {url}")


def _commit(holder: Any) -> str:
    if found := re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", holder["sha"]):
        return found[0]
    raise ValueError(f"not a commit id: {holder['sha']}")

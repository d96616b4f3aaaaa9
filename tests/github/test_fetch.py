import os

import pytest
from msgspec.structs import astuple

from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.git.freeze import freeze
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from review_wave.github.fetch import fetch_pull_request
from support.repos import Repo

pytestmark = pytest.mark.system


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fetch(clone, reference="7"):
    repository, objects = Repository.discover(clone.path), clone.path.parent / "run" / "objects"
    pull_request, description = fetch_pull_request(repository, reference, objects)
    target = Target("range", pull_request.base_sha, pull_request.head_sha)
    return pull_request, description, freeze(repository, target, (), objects)


@pytest.mark.parametrize("options", [(), ("--depth=1",), ("--filter=blob:none",)])
def test_a_forks_commits_are_frozen_and_the_clone_is_untouched(hub, options):
    hub.repo.git("config", "uploadpack.allowFilter", "true")
    clone = hub.clone(*options)
    hub.repo.git("tag", "v2", hub.head)
    hub.base = hub.repo.commit("Main moves after the clone")
    for setting in ("fetch.prune", "fetch.pruneTags", "fetch.writeCommitGraph"):
        clone.git("config", setting, "true")
    clone.git("tag", "mine")
    clone.write("pager.py", "my own edit\n")
    before = contents(clone.path)

    pull_request, description, frozen = fetch(clone)

    named = astuple(pull_request)[:5]
    assert named == (hub.url, "github.invalid", "acme/shop", 7, "Trim pages")
    assert description == "Pages were\ntoo long."
    assert (frozen.base_commit, frozen.head_commit) == (hub.fork_point, hub.head)
    assert b"size - 1" in frozen.trees.git.run("diff-tree", "-p", hub.fork_point, hub.head)
    assert contents(clone.path) == before


def test_a_url_works_where_no_remote_is_on_github(hub, tmp_path):
    hub.description = None
    elsewhere = Repo(tmp_path / "elsewhere")
    elsewhere.git("remote", "add", "origin", tmp_path)
    with pytest.raises(BadInput, match="Give the pull request's URL"):
        fetch(elsewhere)
    pull_request, description, frozen = fetch(elsewhere, hub.url.replace("acme", "ACME") + "/files")
    assert (pull_request.url, description, frozen.head_commit) == (hub.url, "", hub.head)


def test_a_shallow_checkout_of_the_head_says_what_to_do(hub):
    hub.repo.git("branch", "topic", hub.head)
    clone = hub.clone("--depth=1", "--branch=topic")
    with pytest.raises(BadInput, match="git fetch --unshallow"):
        fetch(clone)
    clone.git("fetch", "--unshallow", hub.repo.path.as_uri(), "topic")
    assert fetch(clone)[2].base_commit == hub.fork_point


def test_a_shallow_checkout_of_the_merge_commit_works(hub):
    hub.repo.git("checkout", "-b", "merged")
    hub.repo.git("merge", "--no-edit", hub.head)
    assert fetch(hub.clone("--depth=1"))[2].base_commit == hub.fork_point


def test_a_commit_that_cannot_be_fetched_names_the_remote(hub):
    clone, hub.head = hub.clone(), "1" * 40
    with pytest.raises(Stopped, match=r"not our ref.*git ls-remote origin"):
        fetch(clone)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ((401, {"message": "Bad credentials"}), "github-login"),
        ((403, {"message": "API rate limit exceeded"}), "github-rate-limit"),
        ((403, {"message": "Resource not accessible by integration"}), "github-forbidden"),
        ((404, {"message": "Not Found"}), "no-such-pull-request"),
        ((500, {"message": "\x1b[2Jbroken"}), "github-failed"),
        ((200, ["not", "a", "pull request"]), "github-failed"),
    ],
)
def test_each_failure_has_its_code(hub, fault, code):
    hub.faults["GET /pulls/7"] = [fault]
    with pytest.raises(ReviewWaveError) as raised:
        fetch(hub.clone(), hub.url)
    assert raised.value.code == code
    assert str(raised.value).isprintable()


def test_a_commit_id_never_becomes_an_option(hub):
    clone, hub.head = hub.clone(), "--all"
    with pytest.raises(Stopped, match="not a commit id"):
        fetch(clone)


@pytest.mark.parametrize(
    ("reference", "code"), [("8", "no-such-pull-request"), ("--web", "no-such-pull-request")]
)
def test_a_wrong_reference_is_bad_input(hub, reference, code):
    with pytest.raises(BadInput) as raised:
        fetch(hub.clone(), reference)
    assert raised.value.code == code


def test_without_a_login_or_without_gh_the_error_says_which(hub, monkeypatch, tmp_path):
    repository = Repository.discover(hub.clone().path)
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    with pytest.raises(Stopped, match="Run `gh auth login`"):
        fetch_pull_request(repository, hub.url, tmp_path / "objects")
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(BadInput, match="Install the GitHub CLI"):
        fetch_pull_request(repository, hub.url, tmp_path / "objects")


def test_settings_that_colour_ghs_output_change_nothing(hub, monkeypatch):
    for name in ("GH_FORCE_TTY", "CLICOLOR_FORCE"):
        monkeypatch.setenv(name, "1")
    assert fetch(hub.clone())[0].head_sha == hub.head

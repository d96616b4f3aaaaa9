import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.github.address import Address, is_remote_of, names, parse
from review_wave.records.run import PullRequest

URL = "https://github.invalid/acme/shop/pull/7"
SEVEN = PullRequest(
    url=URL,
    host="github.invalid",
    repository="acme/shop",
    number=7,
    title="",
    base_sha="a" * 40,
    head_sha="b" * 40,
)


@pytest.mark.parametrize(
    "reference", ["7", "#7", " 7\n", URL, URL.upper(), f"{URL}/files?w=1", f"{URL}#discussion_r1"]
)
def test_these_name_the_pull_request(reference):
    assert names(SEVEN, reference)


@pytest.mark.parametrize(
    "reference",
    [
        *("", "70", "-7", "٧", "7" * 5000, f"{URL}0", URL.replace("pull", "issues")),
        *(URL.replace("shop", "shop2"), URL.replace("github", "other")),
    ],
)
def test_these_do_not(reference):
    assert not names(SEVEN, reference)


@given(st.text("ab./-?#{}%\n", max_size=6), st.text("ab./-?#{}%\n", max_size=6))
def test_a_parsed_url_cannot_reach_another_endpoint(owner, name):
    if address := parse(f"https://github.invalid/{owner}/{name}/pull/7"):
        assert address.endpoint.split("/") == ["repos", owner, name, "pulls", "7"]
        assert not {owner, name} & {".", ".."} and not set(owner + name) & set("?#{}%\n")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("git@github.invalid:acme/shop.git", True),
        ("ssh://git@github.invalid:22/Acme/Shop", True),
        ("https://me@github.invalid/acme/shop/", True),
        ("https://github.invalid/acme/shop-old.git", False),
        ("https://other.invalid/github.invalid/acme/shop", False),
    ],
)
def test_remotes_are_recognised(url, expected):
    assert is_remote_of(url, Address.of(SEVEN)) is expected

"""The claims here were written for these tests."""

import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.findings.merge import is_same_defect, same_defects
from review_wave.records.review import Claim


def claim(role, signature, line, why="", fix="", path="cart.py", code="", side="new"):
    return Claim(
        id=f"{role}/{signature}",
        role=role,
        signature=signature,
        title=signature.replace("-", " "),
        tier="high",
        citation=f"{path}:{line}: {code}",
        path=path,
        line=line,
        side=side,
        why=why,
        fix=fix,
    )


# Two defects, each as two reviewers might word it.
COUPON = (
    "coupon-applied-twice",
    (
        "checkout subtracts the coupon from the total, and apply_coupon has already subtracted it"
        " from the subtotal. A 10 euro coupon on a 50 euro cart charges the customer 30."
    ),
    "Subtract the coupon once, in apply_coupon.",
)
DISCOUNT = (
    "discount-doubled-at-checkout",
    (
        "The subtotal that apply_coupon returns is already reduced, yet checkout subtracts the"
        " coupon again. With a 5 euro coupon, the customer of a 20 euro cart is charged a total"
        " of 10."
    ),
    "Do not subtract the coupon a second time.",
)
FLOAT = (
    "total-is-a-float",
    (
        "The total is computed in binary floating point, so a cart of 0.10 and 0.20 gives an amount"
        " that the payment gateway rejects for having over two decimal places."
    ),
    "Keep amounts as Decimal and round to cents.",
)
ROUNDING = (
    "amount-not-rounded-to-cents",
    (
        "Binary floating point leaves the total with many decimal places, and the payment gateway"
        " rejects such an amount at checkout."
    ),
    "Compute with Decimal, and round the amount to cents.",
)
TOTAL = "total = subtotal - coupon.value"


def said(role, wording, line=10, **place):
    signature, why, fix = wording
    return claim(role, signature, line, why, fix, **{"code": TOTAL} | place)


def merges(first, second):
    return same_defects([first, second]) == [[0, 1]]


def test_two_defects_on_one_line_each_find_their_duplicate():
    claims = [said("a", COUPON), said("a", FLOAT), said("b", ROUNDING), said("b", DISCOUNT)]
    assert same_defects(claims) == [[0, 3], [1, 2]]
    assert not merges(claims[0], claims[2]) and not merges(claims[1], claims[3])


def test_one_reviewers_claims_are_never_one_defect():
    assert not merges(said("a", COUPON), said("a", COUPON))
    claims = [said("a", COUPON, 8), said("a", COUPON, 10), said("b", COUPON, 10)]
    assert same_defects(claims) == [[0], [1, 2]]


def test_a_duplicate_may_cite_the_cause_twenty_lines_away():
    assert merges(said("a", COUPON), said("b", DISCOUNT, 30, code="return price - off"))


def test_a_duplicate_in_another_file_must_mention_the_others_place():
    def elsewhere(code):
        return said("b", DISCOUNT, 77, path="pricing.py", code=code)

    first = said("a", COUPON, 44, path="shop.py", code="due -= off")
    assert merges(first, elsewhere("def apply_coupon(price, off):"))
    assert not merges(first, elsewhere("return price - off"))


@pytest.mark.parametrize("place", [{"line": 22}, {"line": 300}, {"path": "invoice.py"}])
def test_one_mistake_made_twice_is_two_defects(place):
    assert not merges(said("a", COUPON), said("b", COUPON, **place))


def test_a_signature_is_enough_only_within_a_few_lines():
    first = claim("a", "no-null-check", 3)
    assert merges(first, claim("b", "No null_check", 6))
    assert not merges(first, claim("b", "no-null-check", 7))
    assert not merges(first, claim("b", "no-null-check", 3, path="other.py"))


def test_brief_claims_merge_only_on_the_very_same_line():
    first = claim("a", "page-drops-last-item", 3, "the slice drops the last item of a page")
    why = "each page drops its last item in the slice"
    assert merges(first, claim("b", "short-page", 3, why))
    assert not merges(first, claim("b", "short-page", 4, why))
    assert not merges(first, claim("b", "short-page", 3, why, side="old"))
    assert not merges(first, claim("b", "negative-page", 3, "a number below zero is accepted"))


def test_a_claim_about_two_defects_does_not_join_them():
    both = ("wrong-total", f"{COUPON[1]} {FLOAT[1]}", f"{COUPON[2]} {FLOAT[2]}")
    claims = [said("a", COUPON), said("b", FLOAT), said("c", both)]
    assert merges(claims[0], claims[2]) and merges(claims[1], claims[2])
    assert same_defects(claims) in ([[0, 2], [1]], [[0], [1, 2]])


def test_words_that_a_reviewer_repeats_do_not_make_a_match():
    stock = "In the nightly export job of the billing service, run by the scheduler for tenants, "
    first = claim("a", "leak", 10, stock + "a socket stays open")
    second = claim("b", "race", 10, stock + "two writers collide")
    others = [claim("a", f"other-{n}", 100 * n, stock) for n in range(1, 12)]
    assert all(len(group) == 1 for group in same_defects([first, second, *others]))


SCRIPTS = {
    "Russian": (
        "Срез теряет последний элемент каждой страницы списка",
        "Последние элементы страниц списка теряются из-за среза",
        "Отрицательный номер страницы принимается без проверки",
    ),
    "Chinese": (
        "切片的结束位置少了一，每一页都会丢失最后一个元素",
        "每一页丢失最后一个元素，因为切片的结束位置错误",
        "页码为负数时没有检查，会返回列表末尾的元素",
    ),
    "Japanese": (
        "スライスの終端が短く、各ページの最後の要素が欠落します",
        "ページの最後の要素が欠落するのは、スライスの終端の誤りです",
        "負のページ番号を検証していないため、例外が発生します",
    ),
    "Hindi": (
        "स्लाइस छोटा होने से प्रत्येक पृष्ठ का अंतिम तत्व गायब होता है",
        "प्रत्येक पृष्ठ का अंतिम तत्व गायब है क्योंकि स्लाइस छोटा है",
        "ऋणात्मक पृष्ठ संख्या की जाँच नहीं होती",
    ),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_other_scripts(script):
    claims = [claim(role, role, 3, why) for role, why in zip("abc", SCRIPTS[script], strict=True)]
    assert same_defects(claims) == [[0, 1], [2]]


def test_a_renamed_defect_is_known_again_where_its_code_moved():
    earlier = said("a", COUPON)
    assert is_same_defect(earlier, said("a", DISCOUNT))
    assert is_same_defect(earlier, said("a", DISCOUNT, 200))
    assert not is_same_defect(earlier, said("a", DISCOUNT, 200, code="return price - off"))
    assert not is_same_defect(earlier, said("a", COUPON, path="invoice.py"))
    assert not is_same_defect(earlier, said("a", FLOAT))
    assert not is_same_defect(earlier, said("a", (COUPON[0], *FLOAT[1:]), 200))


WORDINGS = st.sampled_from([COUPON, DISCOUNT, FLOAT, ROUNDING])
CLAIMS = st.builds(
    said,
    st.sampled_from("abcd"),
    WORDINGS | st.tuples(st.sampled_from("xy"), st.text(), st.text()),
    st.none() | st.integers(1, 8) | st.integers(1, 60),
    path=st.sampled_from(["cart.py", "coupon.py", None]),
    code=st.sampled_from([TOTAL, "", "apply_coupon(cart)"]),
    side=st.sampled_from(["new", "old"]),
)


@given(st.lists(CLAIMS, max_size=30), st.randoms())
def test_groups_hold_every_claim_once_in_any_order(claims, chance):
    def grouped(given_):
        groups = same_defects(given_)
        assert sorted(index for group in groups for index in group) == list(range(len(given_)))
        assert all(len({given_[index].role for index in group}) == len(group) for group in groups)
        return sorted(sorted(repr(given_[index]) for index in group) for group in groups)

    assert grouped(claims) == grouped(chance.sample(claims, len(claims)))


@given(CLAIMS, CLAIMS)
def test_the_pairwise_test_is_symmetric_and_knows_a_claim_itself(first, second):
    assert is_same_defect(first, first)
    assert is_same_defect(first, second) == is_same_defect(second, first)


def test_thousands_of_claims_on_one_line_are_paired_quickly():
    chance = random.Random(1)
    whys = [" ".join(chance.randbytes(3).hex() for _ in range(12)) for _ in range(2000)]
    claims = [claim(role, role, 3, f"it breaks {why}") for why in whys for role in "ab"]
    started = time.process_time()
    assert same_defects(claims) == [[n, n + 1] for n in range(0, len(claims), 2)]
    assert time.process_time() - started < 5

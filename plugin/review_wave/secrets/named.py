"""Finding literals that only their name or their place shows to be secret.

Names are found by a keyword in the lower-cased text. A name is followed by a link, such as `=` or
`" value=`, and then by a value. The name decides how secret the value must look.

A diff's sign or a line number before a line must change nothing, because masked text is screened
again in those forms. Every repeat before a value is bounded, which keeps the time linear.
"""

import re
import string
from collections.abc import Callable, Iterator
from functools import cache

from review_wave.secrets.tokens import NAMED_VALUE, Match, password_identity, stands_for_password
from review_wave.secrets.values import is_made_up, is_password, is_random

_Test = Callable[[bytes], bool]

# Each starts with a literal, which is fast to find: "ke" serves `key` and `token` at once.
_KEYWORDS = (
    "ke(?:y|n(?<=token))",
    "cre(?:t|d)",
    "p(?:ass(?=w|phrase|code|[^a-z])|w|sk|at(?![a-z])|epper)",
    "auth(?=orization|[^a-z./])",
    "bearer",
    "s(?:alt|ig(?=(?:nature)?=)|ess(?=(?:ion)?[_-]?(?:id)?=))",
    "app_?id(?==)",
)
_PASSWORD_NAME = r"(?:pass(?:word|wd|phrase|code)|(?<!by)(?<!com)pass|pwd?|psk|secret)$"
_KEY_NAME = r"(?:key|token|\b(?:o?auth|authorization|bearer|cred(?:ential)?s?|salt|pepper|pat))$"
# These say secret only in a URL's query or a cookie.
_URL_NAME = r"(?:sig|signature|sess(?:ion)? ?(?:id)?|app ?id)$"
# The end of a name that only says which secret it is.
_VARIANT = (
    r"(?: (?:\d+|prod\w*|dev|stag\w+|live|test|old|new|value|data|base|b|hex|str\w*|plain|raw"
    r"|confirm\w*|default|admin|root|db))+$"
)
# A word that makes a name one of something public, or of something about a secret.
_NO_SECRET = (
    r"\b(?:(?:pinned)?pub(?:lic|lishable)?|site|cache|idempotency|partition|sort|row"
    r"|foreign|object|gpg|host|page|next|continuation|project|allow|commit|dedupe?)"
    r" ?(?:key|token|secret)"
    r"|(?:key|token|secret|pass\w*|pwd?|auth\w*|cred\w*|salt)s? (?:\w+ )*(?:ids?|name|ref|file|path"
    r"|dir|ur[il]|hash|digest|sha|checksum|fingerprint|thumbprint|address|type|chars|alphabet)\b"
)
_INSIDE_NAME = r"\b(?:(?:api ?|access |private )key|token|secret|password)s?\b"
_NAME_BYTES = (string.ascii_letters + string.digits + "_.-").encode()
_DIGEST = rb"[0-9a-fA-F-]+"
_JUDGED = 64  # bytes of a value

_APP_PASSWORD = r"(?:[a-z]{4} ){3}[a-z]{4}(?![ \w])"  # as Google shows them
_SEED = (
    r"(?:mnemonic|seed.?(?:phrase|words))<LINK><CALL>?<OPEN>?((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b"
)
# Small letters, too many for a rule or a type such as `nullable`, that do not speak of a password.
_WORDS = r"(?![a-z-]*(?:pass|secret|token|key))[a-z][a-z-]{11,40}"
_HYPHENATED = r"(?:[a-z]{2,12}-){3}"  # No variable is, so it needs no quotes.
_STORED = r"(?:[a-z]{1,20}-){0,8}(?:cred|auth\b|cert|tls\b)"
# This only saves time. A value has a digit, a symbol or several capitals, and is no member or call.
_MAY_BE_VALUE = (
    rf"{_APP_PASSWORD}|{_WORDS}[\"']|{_HYPHENATED}|(?![$a-z_]{{4,40}}+(?:->|\([a-z$'\")]))"
    r"(?:\S{0,63}?[\d!@#$%^&*]|(?:[^\sA-Z]{0,63}+[A-Z]){3})"
)

# In a pattern, `<NAME>` stands for one of these.
_PARTS = {
    "_": r"[ \t\v\xc2\xa0]{0,80}+",  # with the bytes of a no-break space
    "QUOTE": r"""\\{0,3}+["'`]|&(?:quot|#x27|#39|#34);""",
    "OPEN": r"""[@a-z]?(?:""(?=")|'{2}(?='))?(?P<quote><QUOTE>)\v{0,40}+""",
    "NEWLINE": r"<_>(?:(?:#|//) [^\r\n]{0,80}+)?\\?(?:\r\n?|\n)(?:\d{1,9}\| |[+-])?<_>",
    "TYPE": r":<_>[\w&'.<>\[\]?| ]{1,40}+|(?:as )?string|\[\w{0,20}\]|\{ get;[ \w;]{0,20}\}",
    "FIELD": r"<QUOTE>?(?:type|description|sensitive|noecho)<QUOTE>?<_>[:=][^\r\n]{0,200}+",
    # The second half of a pair, as in Kubernetes, XML, Terraform and CloudFormation.
    "PAIR": r"(?:</\w{1,9}>|[,>]|:?<_>\{?)<_>(?:<NEWLINE><FIELD>){0,3}<NEWLINE>?"
    r"(?:<QUOTE>?(?:parameter|default)?(?:value|default)<QUOTE>?<_>[:=]|<(?:value|string)>)",
    "TAG": r'(?: ?[\w:]{1,20}+="[^"\n]{0,160}+"){0,3}>(?:<value>)?(?:<!\[cdata\[)?'
    r"(?=<_>[^\s<]{1,999}+<_></)",
    "DEFAULT": r"(?<= )\[[\w*]{1,24}\]",  # as a prompt shows it
    "LINK": r"<QUOTE>?\]?<_>(?:<PAIR>|<TYPE>?<_>(?:[:?]|\|\|)?=>?|<DEFAULT>?:-?|<-|<TAG>)<_>",
    "OR": r"\|\||\?[?:]|or\b|\.(?:unwrap_or|orelse)(?=\()",
    "ARGUMENT": r"""(?:"[^"\n]{1,160}+"|'[^'\n]{1,160}+'|[^\s,()]{1,80}+), ?""",
    "CALL": r"(?:new )?[\w.:\[\]]{0,40}+[(\[](?:(?<=env\()<ARGUMENT>)?(?:\w{1,12} ?[=:] ?)?",
    "SCHEME": r"(?P<scheme>(?:bearer|basic|token|bot|api-?key|ssws) )?",
    "BARE": r"""(?!@tcp\(|@//|@[\w.-]{4,80}/)[^\s"'`<\\&;,]"""
    r"""|[&;,](?![\w .-]{1,24}=|#?\w{2,4};|[\s"'`<\\]|$)""",
    # These two only save time: most keywords are in prose or code, and most values are words.
    "MAY_BE_NAME": r"(?![\w.-]{0,40}+(?:[,;/]|\((?:\)|[\w$]{1,40}+[,)-])|\)[\n,;)]"
    r"| (?!is|as|or|string)[a-z]{1,11}+[ ,.\n]))",
    "MAY_BE_SECRET": r"""(?=[^\s"]{6})(?![a-z_.]{1,11}+(?:[\s"']|[,;:)]\s))"""
    rf"|(?={_APP_PASSWORD})",
}
_AFTER_KEYWORD = (
    r"(?P<rest>[\w.-]{0,40}+)(?:"
    # A string, which may be a default, an argument or one side of a comparison.
    r"(?:<LINK>(?:[^\s,;]{1,80}+ <OR>)?|<QUOTE>?[\])]{0,2}<_>(?:[=!]==?|<OR>)|<QUOTE>(?:,|\) \{)"
    r"|(?=\()|(?::?\*\*:?| is:?| \|)?[ \t])<_><CALL>?<NEWLINE>?<OPEN>"
    # A value without quotes, on the same line or alone on the next.
    r"|<LINK>(?:[>|]-?<NEWLINE>(?=\w)|<NEWLINE>(?=\w[\w+/=-]{19,999}+<_>(?![^\r\n])))?(?![=:])"
    r"|(?:(?::?\*\*:?| is:?| \|)?[ \t])<_>(?![=:(-]))<SCHEME><MAY_BE_SECRET>"
)
# Places that hold a password without naming it: a mark, the text before it, and what follows it.
_FLAG = r"-[upaw](?<![a-z0-9]-.)"
_CALL_ENDINGS = "gin|ial|als|uth|ion|ect|th=| = |ate|ind|d_s|ord|ken|pdo|qli|tor|ftp|set|ent|ize"
_CALL = rf"\((?<=(?:{_CALL_ENDINGS})\()(?=<ARGUMENT>)"
_PLACES = {
    _FLAG: (
        # A diff's minus sign turns `user=a:b` into `-user=a:b`, which is no flag.
        ("-u", r"(?:(?<=--u)ser[ =]| |(?<=[a-z] -u))<OPEN>?[\w.@-]{0,64}+:"),
        (
            r"(?:login|mongo\w*|sqlcmd|bcp|mosquitto_\w+|ipmitool|zip)(?: .*)? -p",
            " <OPEN>?",
        ),
        (r"\b(?:7za?|(?:un)?rar) .*-p", "<OPEN>?"),
        (r"(?:smbclient|rpcclient).* -u", r" <OPEN>?[\w.@\\/-]{1,64}+%"),
    ),
    _CALL: (
        (r"(?:login|wifi\.begin|credentials?|bind(?:_s)?|password|pw_set)\(", "<ARGUMENT><OPEN>"),
        (r"auth(?:enticat(?:ion(?:token)?|e|or)| ?= ?)?\(", "<ARGUMENT><OPEN>"),
        (
            r"(?:connect(?:ion)?|client|sequelize|_bind|_login)\(",
            "<ARGUMENT><ARGUMENT><OPEN>",
        ),
    ),
    r"htpasswd -\w*b\w* \S+ ": (("", r"\S{1,64} <OPEN>?"),),
    r"rabbitmqctl (?:add_user|change_password) ": (("", r"\S{1,64} <OPEN>?"),),
    # What a browser test types, what opens a key store, and Oracle's USER/PASSWORD@HOST.
    r"\)\.(?:send_?keys|type|fill)\(": ((r"pass.{0,40}", "<OPEN>"),),
    r""", (?="[^\s"]{6,64}"\.tochararray)""": (("", "<OPEN>"),),
    r"""connect\((?=["']\w{1,30}/[^\s"'/]{6,64}@)""": (("", r"<OPEN>\w+/"),),
    r"""echo (?=\S{8,99} ?\| ?(?:sudo )?chpasswd)""": (("", r"<OPEN>?[\w.-]{1,32}:"),),
    r"""echo (?=\S{6,99} ?\| ?(?:sudo -s|[^\n|]{0,99}(?:password-|passwd --)stdin))""": (
        ("", "<OPEN>?"),
    ),
    "senha": (("", "<LINK><OPEN>"),),  # Portuguese
    "identified ": (("", r"(?:with \w{1,40} )?by <OPEN>"),),
    "urestring ": (("", r"(?:-string )?<OPEN>"),),
    # Oracle's and Go's database addresses, and a token that is a URL's user name.
    r""":(?:oracle:\w{1,8}:\w{1,40}/|(?=[^\s:/"']{6,64}@tcp\()|//(?=[a-z0-9]{20,200}+@))""": (
        ("", "<OPEN>?"),
    ),
}
# Here even a plain word is a password, unless it is a placeholder.
_SURE_PLACES = {
    _FLAG: (
        (r"(?:mysql|mariadb)(?:dump|admin)? (?:.* )?-p", r"(?![a-z-]+=)<OPEN>?"),
        (r"sshpass -p|redis-cli(?: .*)? -a|ldap\w+(?: .*)? -w", " <OPEN>?"),
    ),
    _CALL: (
        (r"(?:mysqli?(?:_connect)?|pdo|ftp|plainauth)\(", "<ARGUMENT><ARGUMENT><OPEN>"),
        (r"basic_?auth\(", "<ARGUMENT><OPEN>"),
        (r"real_connect\(", "<ARGUMENT><ARGUMENT><ARGUMENT><OPEN>"),
    ),
    "pass(?::|word=)": ((r"-pass\w* pass:|pgpassword=|://\S+[?&;]password=", "<OPEN>{0}"),),
    r"jwt\.(?:sign|verify|encode|decode)\(": (
        ("", r"(?:\{[^\n]{0,160}?\}, ?|<ARGUMENT>)<OPEN>(?!\w{1,64}+<QUOTE>:)"),
    ),
    "sqlplus ": (("", r"(?:-\w )?\w{1,30}/(?=\S+@)<OPEN>?"),),
}
# A string that is a password by its shape alone, such as a name, a symbol and a number.
_ANYWHERE = [
    rf"(?P<quote>{quote})(?=\w{{1,20}}+[!@#$%&*][\w!@#$%&*]{{0,20}}+{quote})"
    for quote in ("'", '"', r'\\"')
]


def named_values(data: bytes) -> Iterator[Match]:
    lower, end = data.lower(), 0
    for seed in (
        _compiled(_SEED).finditer(lower) if b"mnemonic" in lower or b"seed" in lower else ()
    ):
        if len(set(seed[2].split())) > 2:  # Published ones repeat a word.
            yield Match(NAMED_VALUE, (seed.span(2),), password_identity(b"mnemonic", seed[2]))
    for link, test in sorted(_links(lower), key=lambda item: item[0].end()):
        start = link.end()
        if start < end or not (test or _compiled(_MAY_BE_VALUE).match(data, start)):
            continue
        if not _is_literal(data, link, head := _value(data, link, _JUDGED)):
            continue
        name, looks_secret = ("", test) if test else _name(data, link)
        if looks_secret and looks_secret(head) and _is_one_side(data, link):
            value = _value(data, link, len(data))
            end = start + len(value)
            identity = password_identity(name.encode(), value)
            yield Match(NAMED_VALUE, ((start, end),), identity)


def _links(lower: bytes) -> Iterator[tuple[re.Match[bytes], _Test | None]]:
    """What leads up to each possible value, and its test unless its name decides that."""
    for keyword in _KEYWORDS:
        for found in _compiled(keyword + "<MAY_BE_NAME>").finditer(lower):
            if link := _compiled(_AFTER_KEYWORD).match(lower, found.end()):
                yield link, None
    for table, test in ((_SURE_PLACES, _is_no_placeholder), (_PLACES, is_password)):
        for mark, places in table.items():
            for at in (found.end() for found in _compiled(mark).finditer(lower)):
                for before, after in places:
                    link = _compiled(after).match(lower, at)
                    if link and _compiled(rf"(?:{before})\Z").search(lower, max(at - 160, 0), at):
                        yield link, test
    for pattern in _ANYWHERE:
        yield from ((link, _has_every_class) for link in _compiled(pattern).finditer(lower))


def _value(data: bytes, link: re.Match[bytes], limit: int) -> bytes:
    """Up to `limit` bytes of what follows a link."""
    start, quote = link.end(), link["quote"]
    pattern = _quoted(quote) if quote else _compiled("<BARE>*")
    found = _compiled(_APP_PASSWORD).match(data, start) or pattern.match(data, start, start + limit)
    return found[0].rstrip(b"" if quote else b")]}.") if found else b""


def _is_literal(data: bytes, link: re.Match[bytes], head: bytes) -> bool:
    """Whether a value is long enough, mostly ASCII, and no sentence's start or JSON key."""
    end = link.end() + len(head)
    is_open = link["quote"] and not link.groupdict().get("scheme") and len(head) < _JUDGED - 1
    return (
        len(head) >= 6
        and len(head.decode("ascii", "ignore")) * 4 >= len(head) * 3
        and not (is_open and (data[end : end + 1] in b" \t\r\n" or data.startswith(b'":', end)))
    )


def _name(data: bytes, link: re.Match[bytes]) -> tuple[str, _Test | None]:
    """A name as lower-case words, and the test that a value given to it must pass."""
    at = link.start()
    before = data[max(at - 48, 0) : at]
    outside = before.rstrip(_NAME_BYTES)
    written = (before[len(outside) :] + data[at : link.end("rest")]).decode()
    name = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", written)).lower()
    core = re.sub(_VARIANT, "", name)
    is_marker = outside.endswith(b"[masked ") or written.endswith("--")  # ours, or a PEM header
    if is_marker or outside.endswith(b"://") or re.search(_NO_SECRET, name):
        return name, None
    is_in_url = outside.endswith((b"?", b"&", b"&amp;", b"\\")) and link[0].endswith(b"=")
    is_in_prose = not re.search(rb"[=:(>,]", link[0])
    if re.search(_URL_NAME, core):
        is_in_cookie = re.search(rb"(?i)(?:; |cookie[\"':= ]{1,6})\Z", outside)
        return name, is_random if is_in_url or is_in_cookie else None
    is_password_name = re.search(_PASSWORD_NAME, core)
    is_whole_name = is_password_name or re.search(_KEY_NAME, core)
    if not is_whole_name and (is_in_prose or not re.search(_INSIDE_NAME, name)):
        return name, None
    # Anything may be called a key, and a list of files gives each path a digest.
    is_path = re.search(rb"\w/\Z", outside) or (b"." in link["rest"] and not is_whole_name)
    if is_path and not re.search(rb"[=:(>]", link[0]):
        return name, None
    if (is_path or core == "key") and not is_in_url:
        return name, _is_random_and_no_digest
    if is_password_name:
        is_text = link["quote"] or _compiled(_HYPHENATED).match(data, link.end())
        # A "secret" is often the name of a stored one.
        is_named = core.endswith("secret") and _compiled(_STORED).match(data, link.end())
        if is_text and not is_named and re.search(rb"[=:]", link[0]):
            return name, _is_phrase
        return name, _is_password_in_prose if is_in_prose else is_password
    return name, _is_login if re.search(r"(?:auth|cred\w*)$", core) else is_random


def _is_no_placeholder(value: bytes) -> bool:
    is_word = re.fullmatch(rb"[a-z][a-z_-]+", value) and not is_made_up(value)
    return is_password(value) or bool(is_word and not stands_for_password(b"", value))


def _is_phrase(value: bytes) -> bool:
    return (_is_no_placeholder if _compiled(_WORDS).fullmatch(value) else is_password)(value)


def _has_every_class(value: bytes) -> bool:
    """Whether it has capitals, small letters and digits, and is unlike `Outer$1` or `Icon@2x`."""
    is_mixed = re.match(rb"[A-Z](?=.*[a-z])(?=.*\d)(?!.*(?:\$\d|#L\d+|@\dx|%20.*)$).{7}", value)
    return bool(is_mixed) and is_password(value)


def _is_login(value: bytes) -> bool:
    login = re.fullmatch(rb"[\w.@-]+:([^:/]+)", value)
    return is_random(value) or bool(login and is_password(login[1]))


def _is_password_in_prose(value: bytes) -> bool:
    """A report names a rule, such as `url-password`, beside a fingerprint of 12 hex digits."""
    is_word = (
        len(value) < 8
        or not value.isascii()
        or re.fullmatch(rb"[0-9a-f]{12}|\D{0,11}|[a-z]*[=:].*|\w+/[\d.]+\W*", value)
    )
    return not is_word and is_password(value)


def _is_random_and_no_digest(value: bytes) -> bool:
    return not re.fullmatch(_DIGEST, value) and is_random(value)


def _is_one_side(data: bytes, link: re.Match[bytes]) -> bool:
    """In a diff, a removed name may stand above an added value that is not its own."""
    if b"\n" not in link[0]:
        return True
    starts = (data.rfind(b"\n", 0, at) + 1 for at in link.span())
    return {data[at : at + 1] for at in starts} != {b"-", b"+"}


@cache
def _quoted(quote: bytes) -> re.Pattern[bytes]:
    """The inside of a string. It never runs past the end of a JSON string around it."""
    return re.compile(rb"""(?:(?!%b|"[,:}\]\s])(?:[^\s\\]|\\\S))*""" % re.escape(quote))


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    count = 1
    while count:
        pattern, count = re.subn(r"<([A-Z_]+)>", lambda part: f"(?:{_PARTS[part[1]]})", pattern)
    return re.compile(pattern.encode())

"""Telling a generated key or a chosen password from code, names, paths and placeholders."""

import re

from review_wave.secrets.formats import MADE_UP, PUBLISHED, TEMPLATE

_PIECES = rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
_UNSPEAKABLE = rb"(?i)^[^aeiouy]+$|[^aeiouy]{5}|q[^ul]|[jvx][^aeioucptms]|[^aeioundbs][jzx]"
# A placeholder, a variable, a template, a location, a version, a time, a digest or ciphertext.
_NO_LITERAL = (
    rb"(?i)\[masked|\.\.\.|\*\*\*|change[-_]?(?:me|it|this)|replace"
    rb"|^[<{\[(].*[>}\])]$|://"
    rb"|^(?:~|\.\.?|[a-z]:)[/\\]|^[v^~<>=]*\d+\.\d+[.,]|^\d{4}-\d\d-\d\d|^0x[\da-f]{1,40}u?l*$"
    rb"|^(?:sha\d+|md5|arn|urn|enc|vault|pbkdf2\w*)[-:$(\[]|^\$(?:\d\w?|argon2\w+|apr1)\$|^pk_|^LS0tLS1CRUdJTiBDRVJU"
    rb"|^(?:abc|xyz|test|foo)123\d?$"
    # Undecodable bytes are shown as escapes, and must be judged as the bytes were.
    rb"|\\x[89a-f]|\\u[\da-f]{4}.*\\u"
)
# A list of rules, a pattern, a comparison, a sum, or a type with its size.
_SYNTAX = (
    rb"^(?:[a-z_]{3,}\|)+[a-z_]{3,}\b|(?:^|[|,])(?:min|max|size|len|gte?|lte?|between|digits|regex)\w*[:=][\d/]"
    rb"|\[[^\]]*(?:a-[fz]|A-[FZ]|0-9)|[\])dwS.]\{\d+(?:,\d*)?\}|^/\^|\(\?[:=!i]"
    rb"|^[!($]*[a-z_][A-Za-z_.]+\d?(?:[<>]=?|[=!]==?|&&|\|\||<<|>>|\?\?)[-!(]?(?:[\d.]+|[a-z_][A-Za-z_.]*)(?:$|[&|?)])"
    rb"|^(?!.*[a-z]\d[a-z])[a-z_]+\d?(?:(?:[-+/%]|\*\*?)(?:\d+|[a-z_]+\d?))*(?:[+*/%]\d|[+*%][a-z_]+\d?)$"
    rb"|(?i:^(?:n?(?:var)?(?:char|binary)2?\(\d|(?:bytes|string)(?:16|32|64|128|256)$))|^[A-Z]+/[A-Z]+/\w.*Padding$"
)
# A call, a member, a variable, a pattern, or what stands between two strings.
_CODE = (
    rb"^[!&*@$(\[.+-]{0,2}(?:[a-z_]+\d{0,3}|[A-Za-z_]{4,}\d{0,3})(?:[(\[<{]|!\(|(?:[?!]?\.|->|::)[A-Za-z_$#])"
    rb"|^[$@&*:](?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_:]*\d*)$|^[,;)\]}]|^[+.].*[+.(]$|^\^.*\$$"
    rb"|^\$[a-z_]{4,}\W|^/[\w$./-]*$|^\w{1,2},\w+:|=>|\[\^|\\[dwsSn]|\(\?|[a-z]-[a-z]\]|\.\*|\.(?:[a-z]{2,4}|p12)$"
    rb"|^[A-Z][A-Z\d]*(?:_[A-Z\d]+)*_[A-Z]+$|^[a-z\d_.,-]*(?:[/:][a-z\d_.,-]*){2,}$|\(\)|\w{4}\(\w+,|[=&|]{2}\w+[.(]"
    rb"|^[a-z][\w-]*(?:[_-](?:secret|password|token|key)|Secret|Password|Pwd|Token|Key)s?$"
)
_NO_CODE = rb"\d[!@#%]$|^\w+[(\[{]\w+[)\]}]\w"
# Digits that belong to a technical term, or that number a field.
TERMS = (
    rb"(?i:(?:sha|md|base|b(?=64)|utf|oauth|aes|rsa|argon|pbkdf|u?int|float|[hr]s|ed|pkcs|rfc|tls|ssl|ipv"
    rb"|http|win|krb|socks|auth|log|sqlite|iso)[-_]?(?:\d|16|32|64|128|256|384|512|25519|1[12])(?!\d)"
    rb"|argon2(?:id|i|d)|x?(?:cha|salsa)(?:cha)?20|poly1305|blake[23][bs]?|(?:secp|prime)\d{3}[krv]1|x25519"
    rb"|(?<![a-z\d])(?:[ep]s|p-?|a|sha3-)(?:128|192|256|384|512|521)(?!\d)|(?<![a-z\d])(?:1024|2048|3072|4096)$"
    rb"|passphrase|k8s|e2e|x509|i18n|2fa|(?<![a-z\d])(?:[uif](?:8|16|32|64)|s3|ec2|v\d)(?![a-z\d])"
    rb"|(?:pass(?:word|wd)?|pwd?|secret|key|token|value|arg|param|field)[-_]?\d(?!\d))"
)


def is_random(value: bytes) -> bool:
    """Whether a value looks generated: long, varied, and not mostly words."""
    if _stands_in(value) or len(set(value)) < 8 or not re.search(rb"[A-Za-z]", value):
        return False
    runs = re.findall(rb"[A-Za-z0-9]+", value)
    if any(len(run) >= 16 and _is_noise(run) for run in runs):
        return True
    return len(value) >= 16 and _is_noise(b" ".join(runs)) and not re.search(_CODE, value)


def is_password(value: bytes) -> bool:
    """Whether a value looks chosen as a password: letters with a digit or a symbol, or noise."""
    if is_random(value):
        return True
    if _stands_in(value) or len(set(value)) < 5:
        return False
    if re.search(_CODE, value) and not re.search(_NO_CODE, value):
        return False
    if b" " in value:
        return any(re.search(_UNSPEAKABLE, group) for group in value.split())
    if value.isdigit():
        return len(value) >= 8
    if value.isalpha():
        return len(value) >= 10 and _is_noise(value)
    rest = re.sub(rb"(?:(?<![a-z])|(?=[A-Z]))" + TERMS, b"a", value)
    # A label of one word may end with `!` or `*`.
    has_mark = re.search(rb"\d|[!@#$%^&*][A-Za-z]|^(?:[A-Z][a-z]+){2,}[!@#$]", rest)
    return bool(has_mark and len(re.findall(rb"[A-Za-z]", value)) >= 3) or bool(
        re.fullmatch(
            rb"[A-Za-z]{1,2}\d{6,}[!@#$%&*.]|[A-Z][a-z]\d{6,}", value
        )  # initials and a date
    )


def is_made_up(value: bytes) -> bool:
    lower, alphabets = value.lower(), (b"abcdefg", b"01234567", b"123456789")
    return any(w in lower for w in (*MADE_UP, *alphabets)) or any(p in value for p in PUBLISHED)


def is_syntax(value: bytes) -> bool:
    return bool(re.search(_SYNTAX, value) or re.search(TEMPLATE, value))


def _stands_in(value: bytes) -> bool:
    return is_made_up(value) or is_syntax(value) or bool(re.search(_NO_LITERAL, value))


def _is_noise(text: bytes) -> bool:
    """Whether letters and digits fail to read as words, such as those of a name in camel case."""
    text = re.sub(TERMS, b"Term", text)
    pieces = re.findall(_PIECES, text)
    length = len(text.replace(b" ", b""))
    words = [len(p) for p in pieces if len(p) >= 3 and not re.search(_UNSPEAKABLE, p)]
    if not re.search(rb"\d", text) and (
        not re.search(rb"[a-z][A-Z]", text) or sum(n for n in words if n >= 4) > 0.4 * length
    ):
        return False
    return (
        len(re.findall(rb"[A-Za-z]\d+(?=[A-Za-z])", text)) >= 3
        or sum(words) < 0.6 * length
        or len(pieces) * 3 > length
        or (text.isalnum() and 0.35 < len(re.findall(rb"[A-Z]", text)) / length < 0.75)
    )

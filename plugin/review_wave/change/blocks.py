"""Finds the blocks of source code by their indentation, in any language. Lines count from 1."""

import re
from collections.abc import Iterator, Sequence

_MOST_OPENERS = 3
_CONTROL = (
    r"(?:if|elif|elsif|else|unless|for|foreach|while|until|do|loop|switch|select|case|when|match"
    r"|try|catch|except|finally|with|using|return|throw|raise|await|yield|assert|defer|go|new)\b"
)
# A bracket, a comment, an annotation, a label or a preprocessor line opens and ends no block.
_STATEMENT = re.compile(r"(?!\w+:\s*$|where\b)(?:[^\W\d]|[$\"'~])")
_CLOSER = re.compile(r"[)\]}>{]|(?:end|fi|done|esac|where)\b|\w+:\s*$|#\s*(?:if|el|endif)")
_TYPE = r"(?:[\w:<>,\[\]?*&#@ ]*[\s*&:#])?"
_KEYWORD = (
    r"(?:def[a-z]*|fn|func?|function|sub|class|struct|enum|union|trait|interface|object|record"
    r"|module|type|macro_rules!|#\s*define)[\s*]+(?:\([^()]*\)\s*|<[^()]*>\s*|\w+\.)?"
)


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def openers(lines: Sequence[str], places: Sequence[tuple[int, int]]) -> Iterator[int]:
    """Give the lines that open the functions and types around each place.

    A place is a line's number and the indentation of what changed there, in the order of the file.
    """
    blocks: list[int] = []  # Those that are open at the last place, the outermost first.
    reached = 0
    for place, depth in places:
        inner, least = [], 10**6
        for number in range(min(place - 1, len(lines)), reached, -1):
            line = lines[number - 1]
            if (own := indentation(line)) < least and _STATEMENT.match(line, own):
                inner.append(number)
                if not (least := own):
                    break
        blocks = [n for n in blocks if indentation(lines[n - 1]) < least] + inner[::-1]
        reached = max(reached, place - 1)
        around = (n for n in blocks if indentation(lines[n - 1]) < depth)
        named = [n for n in around if not re.match(_CONTROL, lines[n - 1].lstrip())]
        yield from named[:_MOST_OPENERS]


def definition(lines: Sequence[str], number: int, name: str) -> range | None:
    """Give the lines of the definition of `name` that starts at this line, if one does."""
    line, word = lines[number - 1][:400], re.escape(name)
    code, last = line.strip(), _last_line(lines, number)
    ends = "".join(each.strip()[-1:] for each in lines[number - 1 : last])
    is_declared = re.match(rf"(?:[\w()\"@]+\s+)*?{_KEYWORD}{word}\b", code)
    is_assigned = re.match(rf"(?:\w+[\s.*]+)*{word}\s*(?::[^=]*|\[\w*\]\s*)?=(?!=)", code) and (
        not indentation(line) or re.search(r"\b(?:const|static|final|function)\b|=>", code)
    )
    # A function with no keyword, as in C or a JavaScript class, has a body where a call has none.
    header = re.match(rf"{_TYPE}{word}\s*(?:<[^(]*>|: (?:async )?function)?\s?\(", code)
    has_body = "{" in ends and lines[last - 1].strip().rstrip(",").endswith("}")
    if re.match(_CONTROL, code) or not (is_declared or is_assigned or (header and has_body)):
        return None
    while number > 1 and lines[number - 2].lstrip().startswith(("@", "#[")):
        number -= 1
    return range(number, last + 1)


def _last_line(lines: Sequence[str], first: int) -> int:
    """A block goes on while its lines are indented further, or only open and close its parts."""
    depth, last = indentation(lines[first - 1]), first
    is_braced = lines[first - 1].rstrip().endswith("{")  # It may hold text that is not indented.
    for number in range(first + 1, len(lines) + 1):
        line = lines[number - 1]
        if not (code := line.strip()):
            continue
        if (own := indentation(line)) <= depth:
            is_aside = code.startswith(("#", "//")) or code.endswith(":")
            if not is_braced and (not _CLOSER.match(code) or (own < depth and not is_aside)):
                break
            if own == depth and not is_aside and re.match(r"(?:\}|end\b)[^{(]*$", code):
                return number
        last = number
    return last

import re

import click

from review_wave.cli import review_wave
from review_wave.cli.help import Commands, ManyOptions


def groups(command):
    text = command.get_help(click.Context(command, terminal_width=100))
    sections = re.findall(r"(?m)^(\w[\w ]+):\n((?:  .*\n?)+)", text)
    return {title: re.findall(r"(?m)^  (?:-\w, )?([\w-]+)", rows) for title, rows in sections}


def test_every_command_is_listed_once_and_the_everyday_ones_first():
    _, everyday, plans, *rest = groups(review_wave).values()
    assert everyday[0] == "review" and len(everyday) <= 8 and plans == ["debate", "plan-review"]
    visible = [name for name, command in review_wave.commands.items() if not command.hidden]
    assert sorted(name for group in (everyday, plans, *rest) for name in group) == sorted(visible)


def test_every_option_of_review_is_listed_once_and_the_target_first():
    listed = groups(review := review_wave.commands["review"])
    assert listed["What to review"][:2] == ["--uncommitted", "--staged"]
    known = [each.opts[0] for each in review.params if not getattr(each, "hidden", True)]
    assert sorted(name for group in listed.values() for name in group) == sorted([*known, "--help"])


def test_what_no_group_names_goes_last_and_a_summary_is_never_cut():
    long = "Do a thing that takes very many words to tell, and more than fit on a line (paid)."
    parent = Commands(commands=[click.Command("novel", help=long), click.Command("show")])
    assert groups(parent)["Upkeep and plumbing"] == ["novel"]
    assert "(paid)" in parent.get_help(click.Context(parent))
    command = ManyOptions("x", params=[click.Option(["--novel"])])
    assert groups(command) == {"Other options": ["--novel", "--help"]}


def test_the_summaries_of_subcommands_are_whole(cli):
    for group, end in (("watch", "install the hook."), ("debate", "its findings (paid).")):
        text = cli(group, "--help").unwrapped
        assert "Commands:" in text and end in text

"""Help in groups. A command or option that no group names goes in the last."""

import click

_COMMANDS = {
    "Everyday commands": "review status watch show resolve ask post doctor",
    "Plans": "debate plan-review",
    "Steps of a review": "prepare run wait cancel gates add",
    "Upkeep and plumbing": "",
}
_OPTIONS = {
    "What to review": "--uncommitted --staged --base --commit --pr --pushed --include --exclude",
    "How closely": "--focus --plan --thorough --quick --role --check --no-check --prove --gates "
    "--full --whole-files",
    "Who reviews": "--host --model --effort --codex --require-independent",
    "Approval and limits": "--yes --detach --ceiling --timeout --cause",
    "The report": "--format --verbose --brief --fail-on --allow-skipped",
    "Other options": "",
}


class Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # With its usual limit, click would cut a long summary short, and the "(paid)" with it.
        listed = ((name, each) for name, each in self.commands.items() if not each.hidden)
        rows = {name: (name, each.get_short_help_str(200)) for name, each in listed}
        _write(formatter, {"Commands": ""} if ctx.parent else _COMMANDS, rows)


class ManyOptions(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        rows = {each.opts[0]: row for each in options if (row := each.get_help_record(ctx))}
        _write(formatter, _OPTIONS, rows)


def _write(
    formatter: click.HelpFormatter, groups: dict[str, str], rows: dict[str, tuple[str, str]]
) -> None:
    for title, names in groups.items():
        if own := [rows.pop(name) for name in names.split() or list(rows) if name in rows]:
            with formatter.section(title):
                formatter.write_dl(own, col_max=24)

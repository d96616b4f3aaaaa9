"""Changed files for the pure planning functions, and drafts of real changes."""

from review_wave.change import ChangedFile, Rules
from review_wave.change.read import read_change
from review_wave.change.snapshot import source
from review_wave.hosts.base import Offer
from review_wave.plan.context import write_brief
from review_wave.plan.draft import Recap, draft_waves
from review_wave.plan.roster import Chooser, roster_for
from review_wave.records.settings import ProjectConfig, UserConfig
from support.changes import frozen


def changed(path, lines=10, size=1000, patch=b"+x\n"):
    part = source(path, "file", b"x\n", b"x\n")
    return ChangedFile(path, None, "added", None, "b", None, "100644", lines, 0, patch, part, size)


def drafted(repo, *, recap=None, models=None, guidelines=(), whole_files=False, **rules):
    """The waves of a repository's uncommitted change, and the files that have no room."""
    found, rules = frozen(repo), Rules(**rules)
    files = read_change(found, rules).files
    usual = {model.slug.partition("-")[2]: (model.slug, "") for model in models or ()}
    choosers = [Chooser("codex", Offer(models, usual), UserConfig())] if models else []
    roster = roster_for((), False, ProjectConfig(), {}, [], choosers)
    brief = write_brief(dict(guidelines), "", "", "", ())
    return draft_waves(files, roster, brief, recap or Recap(), whole_files)


def contexts(repo, **options):
    """What each reviewer of a one-wave change is sent, by role."""
    (wave,), _ = drafted(repo, **options)
    return {each.card.role: b"".join(each.context).decode() for each in wave.reviewers}

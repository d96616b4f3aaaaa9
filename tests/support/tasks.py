"""Tasks that run in this process, on the `host` fixture."""

from review_wave.hosts.base import Task
from review_wave.processes import Interruption
from review_wave.wave.tasks import run_tasks


def task(context="Hello.", **fields):
    usual = {"name": context, "schema": {"type": "object"}, "model": "gpt-6-sol", "effort": "low"}
    return Task(context=context, **usual | fields)


def run(host, *tasks, trees=None, **options):
    return run_tasks(host, tasks, trees, timeout=100, interruption=Interruption(), **options)

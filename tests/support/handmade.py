"""A wave planned by hand: the contract and the real collector, and no code of the package."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from functools import cache
from pathlib import Path

from support.machine import ROOT, real_codex

FOUR = ("sw-engineer", "qa-specialist", "challenger", "doc-scribe")
MAX_CONTEXT = 2 * 1024 * 1024
# No listed model admits a context that needs a preload, so this window is made up.
FIXTURE_WINDOW = 4_000_000
FILLER = "    total += sum(item.size for item in items if item.is_listed)  # padding\n"
IDENTITY = ("review_run_id", "parent_thread_id", "review_input_sha256")


def digest(data):
    return hashlib.sha256(data).hexdigest()


@cache
def listed(family):
    """The first model of a family in the real catalogue."""
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.environ["PATH"]}
        printed = _run([real_codex(), "debug", "models"], env)
    models = (model for model in json.loads(printed)["models"] if model["visibility"] == "list")
    return next(model for model in models if model["slug"].endswith(f"-{family}"))


def collect(repository, *arguments):
    script = [sys.executable, "-P", ROOT / "shared" / "collect_diff.py"]
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT / "plugin"), "LANG": "C.UTF-8"}
    _run([*script, "--repository", repository, *arguments], env)


def build(folder, repository, paths, roles=FOUR[:1], context_bytes=None, filler=FILLER):
    """Plan a review of the uncommitted work. With `context_bytes`, pad each context to that size.

    The largest wave is `build(folder, repository, paths, FOUR, MAX_CONTEXT)`.
    """
    collect(repository, "--scope", "working-tree", "--out", folder)
    collect(repository, "--snapshot", "--scope-path", *paths, "--out", folder / "source.txt")
    return Handmade(folder, repository, roles, context_bytes, filler)


class Handmade:
    """Plans a folder that holds diff.patch and source.txt. Edit `plan`, then `save` it."""

    def __init__(self, folder, cwd, roles=FOUR[:1], context_bytes=None, filler=FILLER):
        self.folder, self.path = Path(folder), Path(folder, "plan.json")
        self.source, self.diff = self.read("source.txt"), self.read("diff.patch")
        self.plan = {
            "schema_version": 2,
            "consumer_id": "code-review",
            "source_rating_version": 1,
            "task_sensitivity": "non-sensitive",
            "review_run_id": "by-hand",
            "parent_thread_id": "the-parent",
            "review_input_sha256": digest(self.diff),
            "cwd": str(cwd),
            "source_path": "source.txt",
            "source_sha256": digest(self.source),
            "diff_path": "diff.patch",
            "diff_sha256": digest(self.diff),
        }
        self.plan["nodes"] = [self._node(role, context_bytes, filler) for role in roles]
        self.save()

    def read(self, name):
        return (self.folder / name).read_bytes()

    def write(self, name, value):
        """Write bytes, or anything else as JSON, and return the digest."""
        data = value if isinstance(value, bytes) else json.dumps(value, indent=1).encode()
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(data)
        return digest(data)

    def save(self):
        return self.write(self.path.name, self.plan)

    def set_context(self, node, data):
        node["context_sha256"] = self.write(node["context_path"], data)
        node["capacity_receipt"] |= {
            "context_sha256": node["context_sha256"],
            "input_tokens": len(data),
        }

    def set_capacity(self, node, supported, default, kind="fixture"):
        name = f"capacity/{node['role_id']}.{kind}.json"
        observed = {
            "schema_version": 1,
            "model": node["model"],
            "observed_supported_capacity_tokens": supported,
            "observed_default_context_window": default,
        }
        node["capacity_receipt"] |= {
            "supported_capacity_tokens": supported,
            "default_context_window": default,
            "capacity_evidence_path": name,
            "capacity_evidence_sha256": self.write(name, observed),
        }

    def manifest(self, out="out"):
        """The manifest that binds the evidence in `out`, not yet written."""
        data = self.read(f"{out}/evidence.json")
        passes = [
            {
                "role": node["role_id"],
                "axis": "correctness",
                "trigger": "chosen by hand",
                "mode": "app-server",
                "role_card_sha256": node["role_card_sha256"],
                "confidence": 0.9,
                "blocking_findings": 0,
                "output_path": f"{out}/{node['output_path']}",
            }
            for node in json.loads(data)["nodes"]
        ]
        execution = {"plan_path": self.path.name, "evidence_path": f"{out}/evidence.json"}
        return {
            "schema_version": 4,
            **{name: self.plan[name] for name in IDENTITY},
            "app_server_execution": execution | {"evidence_sha256": digest(data)},
            "passes": passes,
        }

    def _node(self, role, context_bytes, filler):
        card = (ROOT / "roles" / role / "ROLE.md").read_bytes()
        header = tomllib.loads(card.decode().split("+++")[1])
        model = listed("luna" if header["family"] == "luna" else "sol")
        task = f"\nRole: {role}\nReview this change. Answer with one raw JSON object, then stop.\n"
        context = card + task.encode() + self.source + b"\n" + self.diff
        if context_bytes:
            times, rest = divmod(context_bytes - len(context), len(filler.encode()))
            context += filler.encode() * times + b"\n" * rest
        node = {
            "role_id": role,
            "model": model["slug"],
            "reasoning_effort": header["effort"],
            "role_card_sha256": self.write(f"role-cards/{role}/ROLE.md", card),
            "context_path": f"contexts/{role}.md",
            "capacity_receipt": {
                "model": model["slug"],
                "tokenizer": "utf8-byte-upper-bound",
                "instruction_reserve_tokens": 16_000,
                "output_reserve_tokens": 16_000,
                "effective_window_percent": 95,
                "source_path": "source.txt",
                "source_sha256": self.plan["source_sha256"],
            },
        }
        self.set_context(node, context)
        if len(context) + 32_000 <= model["context_window"] * 95 // 100:
            self.set_capacity(node, model["max_context_window"], model["context_window"], "listed")
        else:
            self.set_capacity(node, FIXTURE_WINDOW, model["context_window"])
            node["model_context_window"] = FIXTURE_WINDOW
        return node


def _run(argv, env):
    done = subprocess.run(
        list(map(str, argv)), env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout

"""The permission profile around a plan reviewer's shell, and the free proof that it works."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from review_wave.errors import BadInput, Stopped
from review_wave.hosts.codex.exec_process import Command, Deadline
from review_wave.hosts.codex.lockdown import NEUTRAL_FOLDER, overrides
from review_wave.hosts.codex.workspace import codex_home, hidden_paths

_VARIABLES = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TERM", "TMPDIR")
# Codex reads a path that has one of these as a glob.
_GLOB_MARK = r"[*?\[\]]"
_PROOF = """
test -w "$1" && echo "$1 is writable" && exit
shift
for path do head -c 1 "$path" >/dev/null 2>&1 && echo "$path is readable" && exit; done
echo confined
"""


class Sandbox(NamedTuple):
    codex: str
    workspace: Path | None
    hidden: tuple[str, ...]
    programs: tuple[str, ...]  # Codex runs its own binary again inside the sandbox.
    name: str

    @classmethod
    def around(cls, codex: str, workspace: Path | None, private: Iterable[str]) -> "Sandbox":
        hidden = list(map(str, hidden_paths(workspace, private))) if workspace else []
        _require_spellable(str(workspace), hidden)
        # Tables merge across configuration layers, so a name known in advance could be widened.
        name = f"review-wave-{os.urandom(6).hex()}"
        return cls(codex, workspace, tuple(hidden), (_installation(codex),), name)

    @property
    def folder(self) -> Path:
        return self.workspace or Path(NEUTRAL_FOLDER)

    def options(self) -> list[str]:
        access: dict[str, Any] = dict.fromkeys((":minimal", *self.programs), "read")
        if self.workspace:
            access[str(self.workspace)] = "read"
            access |= {_pattern(path, self.workspace): "none" for path in self.hidden}
            access["glob_scan_max_depth"] = 4096
        folders = (self.folder, *self.folder.parents)
        return overrides(
            {
                "default_permissions": self.name,
                f"permissions.{self.name}": {"filesystem": access, "network": {"enabled": False}},
                "approval_policy": "never",
                "approvals_reviewer": "user",
                # A trusted project's .codex folder could start servers and hooks of its own.
                "projects": {str(path): {"trust_level": "untrusted"} for path in folders},
                "allow_login_shell": False,
                "shell_environment_policy.inherit": "core",
                "shell_environment_policy.include_only": _VARIABLES,
                "features.plugins": False,
                "features.use_legacy_landlock": False,  # It cannot restrict reading.
            }
        )

    def start_proof(self) -> Command:
        samples = [f"{codex_home()}/config.toml", *filter(os.path.isfile, self.hidden)][:4]
        profile = ("--permission-profile", self.name, "--include-managed-config")
        shell = ("/bin/sh", "-c", _PROOF, "proof", str(self.workspace or ""), *samples)
        return Command(
            [self.codex, "sandbox", *self.options(), *profile, "--", *shell], self.folder
        )

    def proven(self, proof: Command, patience: Deadline) -> "Sandbox":
        """A sandbox that was seen to start and to hold. Without one, a model would read nothing."""
        said = b"".join(proof.output(patience)).decode(errors="replace").strip()
        if said == "confined" and proof.status == 0:
            return self
        if said:
            message = f"Codex's sandbox does not hold: {said}."
            raise Stopped("sandbox-open", message, "Check for managed Codex settings.")
        # A version manager's shim hides where the binary is, until bubblewrap asks for it.
        missing = re.match("bwrap: execvp (/.+): No such file", proof.complaint)
        if missing and len(self.programs) == 1:
            wider = self._replace(programs=(*self.programs, _installation(missing[1])))
            with wider.start_proof() as again:
                return wider.proven(again, patience)
        raise Stopped(
            "sandbox-unavailable",
            f"Codex's sandbox did not start: {proof.complaint or f'exit status {proof.status}'}.",
            "On Linux, install bubblewrap and allow unprivileged user namespaces; "
            "inside a container or another sandbox, run this outside it.",
        )


def _require_spellable(workspace: str, hidden: list[str]) -> None:
    if re.search(_GLOB_MARK, workspace):
        message = f"Codex cannot confine reads to {workspace}: its path has one of * ? [ ]."
        raise BadInput("workspace-unsupported", message, "Rename the folder, or work in a copy.")
    for path in (workspace, *hidden):
        if re.search("[\ud800-\udfff]", path):
            message = f"Codex cannot set a rule for {path}: its path is not UTF-8."
            raise BadInput("workspace-unsupported", message, "Rename it.")


def _pattern(path: str, workspace: Path) -> str:
    """The path itself, or a glob that covers it when Codex would not take it literally."""
    relative = os.path.relpath(path, workspace)
    if not re.search(_GLOB_MARK, relative):
        return path
    glob = f"{workspace}/**/" + re.sub(rf"(?:{_GLOB_MARK}|[{{}}\\])+", "*", relative)
    return f"{glob}/**" if os.path.isdir(path) else glob


def _installation(program: str) -> str:
    """The least that holds Codex's binary and its ripgrep: never all of ~/.local or ~."""
    path = Path(program).resolve()
    package = path.parent.parent
    if (package / "codex-package.json").is_file():
        return str(package)
    # npm puts the binary's package beside the launcher's, or inside it.
    return str(package.parent if package.parent.name == "@openai" else path)

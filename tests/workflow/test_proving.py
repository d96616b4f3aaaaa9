"""`--prove` with the real Codex, its sandbox, Python and Node. The models' answers are scripted."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from review_wave import records, store
from review_wave.hosts.codex import sandbox
from support.credentials import github_token
from support.provider import call, checks, finding
from support.stories import (
    BUG,
    FIXED,
    OFF_BY_ONE,
    approving,
    commit_only,
    configure,
    eventually,
    finds,
    paid,
    prepared,
    returns_earlier,
    user_config,
)

SCRIPT = "python3 -c 'from pager import page; got = page([1, 2], 0, 2); assert got == [1, 2], got'"


def gives(script, outcome="upheld", patch=None):
    return lambda request: checks(request, outcome, BUG, script=script, patch=patch)


@pytest.fixture(autouse=True)
def faulty(provider):
    provider.script, provider.checker = finds(OFF_BY_ONE), gives(SCRIPT)


@pytest.fixture
def proof_of(cli, provider):
    def prove(script, patch=None, **options):
        provider.checker = gives(script, patch=patch)
        outcome = paid(cli, "--prove", **options)
        assert outcome.code == 1, outcome
        return outcome.json["findings"][0]["proof"]

    return prove


def test_nothing_runs_unless_it_is_asked_for(cli, project, provider):
    assert "proof" not in paid(cli, "--check").json["findings"][0]
    (request,) = provider.checks
    assert request.tools == ["look"] and "- script: null.\n" in request.context
    assert cli("review", "--yes", "--prove", "--no-check").code == 2
    assert cli(*approving(prepared(cli, "--prove", "--full")), "--no-check").code == 2
    configure(project, "prove = true\n")
    assert paid(cli).code == 2 and len(provider.requests) == 1


@pytest.mark.codex
def test_a_finding_is_reproduced_after_its_approval_and_cannot_be_refuted(cli, machine, provider):
    provider.checker = gives(SCRIPT, "refuted")
    assert "will run in a sandbox" in cli("prepare", "--prove").unwrapped
    outcome = cli(*approving(prepared(cli, "--prove")))
    (found,) = outcome.json["findings"]
    proof = found["proof"]
    assert (outcome.code, found["check"]["outcome"], proof["state"]) == (1, "unsure", "reproduced")
    assert (proof["new"]["exit_code"], proof["old"]["exit_code"]) == (1, 0)
    shown = cli("show", found["id"]).out
    assert "from pager import page" in shown and "AssertionError: [1]" in shown
    assert cli("ask", found["id"], "Is it real?", "--yes").code == 0 and cli("show").code == 1
    assert cli("verify").code == 0 and not list(Path(machine.env["TMPDIR"]).iterdir())


@pytest.mark.parametrize(
    ("script", "state", "detail"),
    [
        ("echo broken; exit 3", "inconclusive", "fails both"),
        ("no-such-program", "inconclusive", "could not start"),
        ("if true; then", "inconclusive", "could not start"),
        ("yes flood", "inconclusive", "wrote more than 1,000,000 bytes"),
        ("true", "inconclusive", "does not show that it runs this copy of pager.py"),
        ("python3 -c 'import pager'", "passes", "does not fail"),
    ],
)
def test_only_a_difference_between_the_trees_is_a_reproduction(proof_of, script, state, detail):
    proof = proof_of(script)
    assert proof["state"] == state and detail in proof["detail"]
    assert len(proof["new"]["output"]) < 4100


def test_a_check_without_a_script_says_so(cli, provider):
    provider.checker = gives(None)
    assert "gave no script" in paid(cli, "--prove").json["findings"][0]["check"]["why"]


@pytest.mark.codex
def test_a_detached_run_proves_too(cli):
    preview = prepared(cli, "--prove")
    assert cli(*approving(preview), "--detach").code == 0
    report = cli("wait", preview["run_dir"], "--format", "json").json
    assert report["findings"][0]["proof"]["state"] == "reproduced"


def sleepers(seconds):
    listing = subprocess.check_output(["ps", "-A", "-o", "args="], text=True, errors="replace")
    return listing.splitlines().count(f"sleep {seconds}")


def test_a_script_that_hangs_is_stopped_with_all_that_it_started(project, proof_of):
    configure(project, "script-timeout = 5\n")
    proof = proof_of("echo waiting; (setsid sleep 7001 &); trap '' TERM; sleep 7001")
    assert (proof["state"], proof["new"]["output"]) == ("inconclusive", "waiting\n")
    assert "more than 5 s" in proof["detail"] and not sleepers(7001)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_script_outlives_the_review(machine, project, provider, number):
    provider.checker = gives(f"sleep {7100 + number}")
    with machine.start("review", "--yes", "--prove", cwd=project.path) as process:
        eventually(lambda: sleepers(7100 + number), 60)
        process.send_signal(number)
        process.communicate()
    eventually(lambda: not sleepers(7100 + number), 10)
    eventually(lambda: not list(Path(machine.env["TMPDIR"]).rglob("pager.py")), 10)
    assert process.returncode == (130 if number == signal.SIGINT else -9)


@pytest.mark.codex
def test_a_script_reaches_nothing_outside_its_copy(machine, project, proof_of, tmp_path):
    (machine.home / "diary").write_text("canary")
    machine.env["MADE_UP"] = "canary"
    machine.configure_codex(top='sandbox_mode = "danger-full-access"')
    project.write(".env", "A=canary\n")
    project.write("keys.py", f"key = '{github_token()}'\n")
    (project.path / "out").symlink_to(machine.home / "diary")
    project.git("add", "--force", ".env")
    commit_only(project, ".env", "keys.py", "out")
    with socket.create_server(("127.0.0.1", 0)) as server:
        proof = proof_of(f"""
            cat '{machine.home}/diary' '{project.path}/.env' .env out; env | grep MADE_UP
            for to in '{tmp_path}' '{project.path}' '{machine.home}'; do touch "$to/planted"; done
            python3 -c "import socket; socket.create_connection({server.getsockname()!r}, 2)"
            tr _ - <keys.py; mkdir locked; touch locked/f; chmod 0 locked; test -L out || echo end
        """)
        assert not select.select([server], [], [], 0)[0]
    output = proof["new"]["output"]
    assert "canary" not in output and "PermissionError" in output
    assert output.endswith("key = '[masked github-token]'\nend\n")
    assert not list(tmp_path.rglob("planted")) and not list(Path(machine.env["TMPDIR"]).iterdir())


@pytest.mark.codex
def test_a_checker_may_try_a_few_scripts_and_what_they_print_is_masked(cli, provider):
    token = github_token()

    def tries(request):
        script = f"tail -n 1 pager.py; printf '%s%s\\n' {token[:3]} '{token[3:]}'; touch mine; ls"
        if (done := len(request.tool_outputs)) < 5:
            return call(request, "run", script=script, side="old" if done else "new")
        return gives("test ! -e mine && python3 pager.py")(request)

    provider.checker = tries
    report = paid(cli, "--prove").json
    new, old, *_, refused = provider.checks[-1].tool_outputs
    assert "size - 1]" in new and "start + size]" in old and "No runs are left" in refused
    assert report["findings"][0]["proof"]["state"] == "passes"
    log = Path(report["run_dir"], "checks/001/looks.json").read_text()
    assert "[masked github-token]" in log and token not in log + new


def test_a_second_look_reruns_the_script_and_keeps_a_failing_finding_open(cli, project, provider):
    paid(cli, "--prove")
    provider.script = returns_earlier("verified-fixed")
    project.write("pager.py", FIXED.replace("[:size]", "[: size - 1]"))
    outcome = paid(cli, "--prove")
    (found,) = outcome.json["findings"]
    assert (outcome.code, found["disposition"]) == (1, "open")
    assert "still fails" in found["proof"]["detail"] and cli("verify").code == 0

    path = Path(outcome.json["run_dir"], store.RESULT)
    honest, forged = path.read_bytes(), json.loads(path.read_bytes())
    forged["findings"][0]["disposition"] = "verified-fixed"
    for data, code in ((records.dump(forged), 3), (honest, 0)):
        path.write_bytes(data)
        store.seal(path, data)
        assert cli("verify").code == code

    project.write("pager.py", FIXED)
    outcome = paid(cli, "--prove")
    assert (outcome.code, outcome.json["findings"][0]["proof"]["state"]) == (0, "passes")
    assert len(provider.checks) == 1


def test_a_finding_that_was_closed_without_its_script_is_opened_by_it(cli, project, provider):
    paid(cli, "--prove")
    provider.script = returns_earlier("verified-fixed")
    project.write("pager.py", FIXED.replace("[:size]", "[: size - 1]"))
    closed = paid(cli)
    assert closed.code == 0 and "earlier version" in closed.json["findings"][0]["proof"]["detail"]
    opened = paid(cli, "--prove")
    assert (opened.code, len(provider.requests), len(provider.checks)) == (1, 2, 1)
    cli("resolve", opened.json["findings"][0]["id"], "--reject", "--why", "It is meant so.")
    assert cli("show").code == paid(cli, "--prove").code == 0


def test_proving_a_review_of_the_same_trees_pays_only_for_the_checker(cli, provider):
    paid(cli, "--check")
    unapproved = cli("review", "--prove")
    assert (unapproved.code, len(provider.checks)) == (3, 1) and "only a checker" in unapproved.out
    for _ in range(2):
        assert paid(cli, "--prove").json["findings"][0]["proof"]["state"] == "reproduced"
        assert (len(provider.requests), len(provider.checks), cli("verify").code) == (1, 2, 0)


def test_ask_proves_one_finding_and_opens_it_if_it_was_refuted(cli, provider):
    provider.checker = gives(None, "refuted")
    asking = "ask", paid(cli, "--check").json["findings"][0]["id"], "Show me.", "--prove"
    provider.checker = gives(SCRIPT)
    unapproved = cli(*asking)
    assert (unapproved.code, cli("show").code) == (3, 0) and "sandbox" in unapproved.err
    assert "AssertionError" in cli(*asking, "--yes").out and cli("show").code == 1


def test_ask_opens_a_finding_that_a_reviewer_took_for_fixed(cli, project, provider):
    paid(cli)
    provider.script = returns_earlier("verified-fixed")
    project.write("pager.py", FIXED.replace("[:size]", "[: size - 1]"))
    assert cli("ask", paid(cli).json["findings"][0]["id"], "Sure?", "--prove", "--yes").code == 0
    assert (cli("show").code, cli("verify").code) == (1, 0)


LAST = "python3 -c 'import sizes; assert sizes.LAST == 3'"
MEND = {"old": "LAST = 2\n", "new": "LAST = 3\n"}


@pytest.mark.parametrize(
    ("script", "patch", "state"),
    [
        (LAST, MEND, "reproduced"),
        (LAST, None, "inconclusive"),
        ("test ! -e sizes.py || { no-such-compiler; exit 1; }", MEND, "inconclusive"),
    ],
)
def test_a_new_file_needs_a_patch_that_mends_it(project, provider, proof_of, script, patch, state):
    (project.path / "sizes.py").write_bytes(b"LAST = 2\r\n")
    provider.script = finds(finding("short", "sizes.py:1: LAST = 2", "Why: it is 3."))
    proof = proof_of(script, patch)
    assert proof["state"] == state and proof.get("patch") == patch


def test_memory_and_disk_are_capped(proof_of, monkeypatch):
    monkeypatch.setattr(sandbox, "_DISK_BYTES", 20_000_000)
    proof = proof_of("python3 -c 'bytes(5 * 10**9)'; head -c 90000000 /dev/zero >big; sleep 50")
    assert "disk filled" in proof["detail"]
    assert "MemoryError" in proof["new"]["output"]


def test_a_linked_worktree_borrows_the_main_checkouts_environment(cli, project, proof_of, tmp_path):
    project.write(".git/info/exclude", ".venv\nnotes\n")
    project.write("notes", "canary\n")
    project.write("lib/shop.py", "from pager import page\nfrom sizes import SIZE\n")
    commit_only(project, "lib")
    subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", project.path / ".venv"])
    (packages,) = project.path.glob(".venv/lib/*/site-packages")
    (packages / "sizes.py").write_text("SIZE = 2\n")
    (packages / "shop.pth").write_text(f"{project.path}/lib\n")
    project.git("worktree", "add", linked := tmp_path / "linked")
    shutil.copy(project.path / "pager.py", linked)
    assert "come from" in cli("prepare", "--prove", cwd=linked).unwrapped
    test = "from shop import *; assert len(page([1, 2], 0, SIZE)) == 2"
    proof = proof_of(f"cat '{project.path}/notes'; python -c '{test}'", cwd=linked)
    assert proof["state"] == "reproduced" and "canary" not in proof["new"]["output"]


@pytest.mark.npm
def test_a_go_module_builds_with_the_users_module_cache(machine, project, provider, proof_of):
    (served := machine.home / "proxy/one.test/one/@v").mkdir(parents=True)
    (served / "v1.0.0.mod").write_text("module one.test/one\n")
    (served / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    with zipfile.ZipFile(served / "v1.0.0.zip", "w") as archive:
        archive.writestr("one.test/one@v1.0.0/one.go", "package one\nconst One = 1\n")
    source = 'package main\nimport "one.test/one"\nfunc main() {{ _ = []int{{7}}[last()] }}\n'
    source += "func last() int {{ return one.One{} }}\n"
    project.write("go.mod", "module shop\ngo 1.19\nrequire one.test/one v1.0.0\n")
    project.write("main.go", source.format(" - 1"))
    (machine.bin / "go").symlink_to(shutil.which("go"))
    offline = {
        "GOPROXY": (machine.home / "proxy").as_uri(),
        "GONOSUMDB": "*",
        "GOFLAGS": "-modcacherw",
    }
    subprocess.check_call(["go", "mod", "tidy"], cwd=project.path, env=machine.env | offline)
    commit_only(project, "go.mod", "go.sum", "main.go")
    project.write("main.go", source.format(""))
    provider.script = finds(finding("last", "main.go:4: func last() int { return one.One }"))
    proof = proof_of('test -d "$GOCACHE" && echo warm; go run .')
    assert proof["state"] == "reproduced" and "out of range" in proof["new"]["output"]
    assert proof["old"]["output"] == "warm\n" and ", go," in provider.checks[0].context


@pytest.mark.npm
@pytest.mark.skipif(not shutil.which("rustc"), reason="needs Rust")
def test_a_rust_crate_is_built_anew_for_each_side(machine, project, provider, proof_of):
    sysroot = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    machine.env["PATH"] = os.pathsep.join((f"{sysroot}/bin", machine.env["PATH"]))
    (machine.home / ".cargo/registry").mkdir(parents=True)
    (machine.home / ".cargo/credentials.toml").write_text("# canary")
    project.write("Cargo.toml", '[package]\nname = "shop"\nversion = "0.1.0"\n')
    project.write("src/main.rs", "fn main() { assert!(1 < 2) }\n")
    commit_only(project, "Cargo.toml", "src")
    project.write("src/main.rs", "fn main() { assert!(3 < 2) }\n")
    provider.script = finds(finding("less", "src/main.rs:1: fn main() { assert!(3 < 2) }"))
    proof = proof_of('cat "$CARGO_HOME/credentials.toml"; cargo run -q')
    assert proof["state"] == "reproduced" and "canary" not in proof["new"]["output"], proof


def test_a_virtual_environment_with_an_editable_install_needs_no_configuration(project, proof_of):
    project.write(".gitignore", ".venv\n")
    project.write("src/shop.py", "from pager import page\nfrom sizes import SIZE\n")
    commit_only(project, ".gitignore", "src")
    subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", project.path / ".venv"])
    (packages,) = project.path.glob(".venv/lib/*/site-packages")
    (packages / "sizes.py").write_text("SIZE = 2\n")
    (packages / "shop.pth").write_text(f"{project.path}/src\n")
    test = "from shop import *; assert len(page([1, 2], 0, SIZE)) == 2"
    proof = proof_of(f"touch .venv/planted; python -c '{test}'")
    assert proof["state"] == "reproduced" and not (project.path / ".venv/planted").exists()


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_node_workspace_runs_its_own_packages_from_the_copy(project, provider, proof_of):
    source = "exports.last = (items) => items[items.length - require('one'){}];\n"
    project.write(".gitignore", "node_modules\n")
    project.write("packages/lists/index.js", source.format(""))
    commit_only(project, ".gitignore", "packages")
    project.write("packages/lists/index.js", source.format(" + 1"))
    project.write("node_modules/one/index.js", "module.exports = 1;\n")
    (project.path / "node_modules/@shop").mkdir()
    (project.path / "node_modules/@shop/lists").symlink_to("../../packages/lists")
    provider.script = finds(finding("last", f"packages/lists/index.js:1: {source.format(' + 1')}"))
    proof = proof_of("""node -e 'assert.equal(require("@shop/lists").last([7]), 7)'""")
    assert proof["state"] == "reproduced" and "undefined == 7" in proof["new"]["output"]


def test_the_project_and_the_user_name_more_folders(machine, project, proof_of):
    project.write(".git/info/exclude", "deps\nother\n")
    for name in ("deps", "other"):
        project.write(f"{name}/file", f"in {name}\n")
    (tool := machine.home / "kit/bin/tool").parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\necho from the kit\n")
    tool.chmod(0o755)
    configure(project, 'dependencies = ["deps"]\n')
    project.write(".review-wave.toml", 'dependencies = ["other"]\n')
    user_config(machine, 'dependencies = ["~/kit"]\n')
    output = proof_of(f"cat deps/file '{project.path}/other/file'; tool")["new"]["output"]
    assert "in deps" in output and "from the kit" in output and "in other" not in output


def test_a_repository_inside_a_readable_folder_stays_closed(machine, project, proof_of, tmp_path):
    (outer := tmp_path / "outer").mkdir()
    inner = project.path.rename(outer / "inner")
    project.path.symlink_to(inner)
    project.write(".git/info/exclude", "node_modules\nnotes\n")
    project.write("notes", "canary\n")
    project.write("node_modules/one.js", "a dependency\n")
    user_config(machine, f'dependencies = ["{outer}"]\n')
    output = proof_of(f"cat '{inner}/notes' node_modules/one.js")["new"]["output"]
    assert "a dependency" in output and "canary" not in output


def with_sandbox(machine, body):
    """Put a script in Codex's place that does `body` for `codex sandbox`."""
    real = machine.codex.resolve()
    machine.codex.unlink()
    script = f'#!/bin/sh\nif [ "$1" = sandbox ]; then {body}; fi\nexec "{real}" "$@"\n'
    machine.codex.write_text(script)
    machine.codex.chmod(0o755)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("echo 'bwrap: No permissions to create a namespace' >&2; exit 1", "sandbox-unavailable"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "sandbox-open"),
    ],
)
@pytest.mark.codex
def test_without_a_sandbox_that_holds_nothing_is_run_or_paid(cli, machine, provider, body, code):
    preview = prepared(cli, "--prove")
    with_sandbox(machine, body)
    for outcome in (cli("review", "--yes", "--prove"), cli(*approving(preview))):
        assert outcome.code == 3 and code in outcome.out + outcome.err
    assert not provider.requests and not store.approvals(Path(preview["run_dir"]))


@pytest.mark.codex
def test_codex_is_found_behind_a_shim(machine, proof_of):
    with_sandbox(machine, ":")
    assert proof_of(SCRIPT)["state"] == "reproduced"

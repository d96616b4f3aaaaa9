from support.changes import change, fates, started


def test_past_too_many_untracked_files_the_fullest_folders_are_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr("review_wave.git.worktree.MAX_UNTRACKED", 3)
    repo = started(tmp_path / "repo", {"web/app.js": "one\n"})
    for number in range(4):
        repo.write(f"web/node_modules/{number}.js", "x\n")
        repo.write(f"env/lib/{number}.py", "x\n")
    repo.write("web/src/a/b/new.js", "x\n")
    expected = {"web/node_modules/": "skipped", "env/": "unreviewed", "web/src/a/b/new.js": "added"}
    assert fates(change(repo)) == expected
    assert fates(change(repo, paths=["env/lib/1.py"])) == {"env/": "unreviewed"}
    assert fates(change(repo, exclude=["env"]))["env/"] == "skipped"

import os

from review_wave.secrets.copies import copies


def test_only_a_file_with_the_bytes_of_a_sensitive_one_is_a_copy(tmp_path):
    files = dict.fromkeys([".env", "notes.txt", ".env.example"], "HOST=db.corp\n")
    files |= {"same-size.txt": "HOST=db.home\n", "a.key": "", "__init__.py": ""}
    files |= {"build.log": "plain output\n", "saved.log": "plain output\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    os.mkfifo(tmp_path / "pipe.env")
    others = [".env", "a.key", "build.log", "pipe.env", "gone.pem"]
    sizes = {name: len(text) for name, text in files.items() if name not in others}
    assert copies(tmp_path, sizes, others) == {"notes.txt": ".env"}

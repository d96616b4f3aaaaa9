import os
import subprocess
import sys
from pathlib import Path

import pytest

from review_wave import digest

ROOT = Path(__file__).parents[2]


def test_clean_under_the_address_and_undefined_behaviour_sanitizers(tmp_path):
    asked = subprocess.run(["cc", "-print-file-name=libasan.so"], capture_output=True, text=True)
    runtime = Path(asked.stdout.strip())
    if not runtime.is_absolute() or digest._native() is None:
        pytest.skip("needs gcc's libasan and a Python that the module can bind to")
    flags = "-g -Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-field-initializers"
    flags += " -fsanitize=address,undefined -fno-sanitize-recover=all"
    build = [sys.executable, ROOT / "native/build.py", tmp_path]
    subprocess.run(build, env=os.environ | {"CC": "cc", "CFLAGS": flags}, check=True)

    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("exercise.py")],
        env={
            "PYTHONPATH": f"{tmp_path}:{ROOT / 'plugin'}",
            "LD_PRELOAD": str(runtime),
            "ASAN_OPTIONS": "detect_leaks=0",  # the interpreter itself does not free everything
        },
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert {digest.backend(), "native module (portable)"} == set(done.stdout.splitlines())


@pytest.mark.parametrize("where", ["_hashlib.__file__ = None", "_hashlib.__file__ = '/absent.so'"])
def test_a_libcrypto_that_cannot_be_reached_leaves_the_same_answers(where):
    code = f"import _hashlib; {where}; from review_wave.digest import *"
    code += "; print(backend()); print(measure(b'\\xc3', b'\\xa9'))"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT / "plugin", capture_output=True, text=True
    )
    backend, answer = done.stdout.splitlines()
    assert backend.startswith("hashlib")
    assert answer == str(digest.measure("é".encode()))

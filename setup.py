"""What pyproject.toml cannot say: the native module, and data from outside the package."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithResources(build_py):
    def run(self) -> None:
        super().run()
        bundled = Path(self.build_lib, "review_wave", "_bundled")
        shutil.rmtree(bundled, ignore_errors=True)
        for folder in ("roles", "shared/schemas"):
            shutil.copytree(folder, bundled / folder)


setup(cffi_modules=["native/build.py:ffi"], cmdclass={"build_py": BuildWithResources})

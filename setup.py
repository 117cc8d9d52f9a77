"""Puts the top-level files that `quoth bundle` needs into the wheel. The rest is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class WithBundleFiles(build_py):
    def run(self) -> None:
        super().run()
        target = Path(self.build_lib, "quoth/deploying/top_level")
        self.mkpath(str(target))
        for name in ("handler.py", "requirements.txt", "model_card.md", "LICENSE"):
            self.copy_file(name, str(target / name))


setup(cmdclass={"build_py": WithBundleFiles})

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PACKAGE = "@huggingface/inference@4"


def node_project():
    """A folder in which scripts can import Hugging Face's JavaScript client."""
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("needs Node.js and npm")
    folder = Path(tempfile.gettempdir(), "quoth-node-tests")
    if not (folder / "node_modules/@huggingface/inference").is_dir():
        subprocess.run(
            ["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", folder, PACKAGE], check=True
        )
    return folder

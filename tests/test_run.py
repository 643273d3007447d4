"""run.py makes an environment that works, whatever an earlier attempt left."""

import subprocess
import sys

import pytest

import run


@pytest.mark.skipif(sys.platform == "win32", reason="Windows copies a launcher")
def test_a_broken_environment_is_made_again_and_a_sound_one_is_kept(tmp_path, monkeypatch):
    python = tmp_path / "bin" / "python"
    python.parent.mkdir()
    python.write_text("#!/bin/sh\nexit 134\n")
    python.chmod(0o755)
    monkeypatch.setattr(run, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(run, "PYTHON", python)
    installers, really_run = [], subprocess.run

    def run_unless_installing(words, **options):
        return really_run(words, **options) if options.get("capture_output") else installers.append(words[2])

    monkeypatch.setattr(subprocess, "run", run_unless_installing)
    run.install(".")
    assert python.is_symlink() and run.works("-c", "")
    assert installers == ["ensurepip", "pip"]
    (tmp_path / "kept").touch()
    run.install(".")
    assert (tmp_path / "kept").exists()

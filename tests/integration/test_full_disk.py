"""A download that fills a real file system."""

import contextlib
import hashlib
import os

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.files import explain
from ansible_collections.gpufleet.lab.plugins.module_utils._core.jobs import Job
from ansible_collections.gpufleet.lab.plugins.module_utils._models.download import Download, fetch
from tests.rig.cache import run
from tests.rig.hub import Hub
from tests.support import gguf, refused


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to mount")
def test_a_full_disk_is_named_each_time_and_the_download_goes_on(tmp_path):
    content = gguf(500_000)
    with contextlib.ExitStack() as stack:
        run("mount", "-t", "tmpfs", "-o", "size=1m", "none", tmp_path)
        stack.callback(run, "umount", tmp_path)
        hub = stack.enter_context(contextlib.closing(Hub({"m.gguf": content})))
        # So that the size cannot be checked beforehand.
        hub.resumes = hub.states_length = False
        download = Download(f"{hub.url}/files/m.gguf", tmp_path / "m.gguf", hashlib.sha256(content).hexdigest())

        def advance():
            return Job(tmp_path, "key").advance(lambda report: fetch(download, None, report), 60, joined=False)

        with refused(f"The disk that holds {tmp_path} is full"):
            advance()
        with pytest.raises(OSError, match="No space") as caught:
            advance()
        assert f"The disk that holds {tmp_path}" in explain(caught.value)
        run("mount", "-o", "remount,size=4m", tmp_path)
        assert (advance(), download.path.read_bytes()) == ({"finished": True}, content)

from ansible_collections.gpufleet.lab.plugins.module_utils._core.wanted_files import place_files


def test_files_are_placed_once_and_never_in_check_mode(tmp_path):
    path = tmp_path / "new/program"
    files = [{"dest": str(path), "mode": "0750", "base64": "/wANCg==", "shown": False}]
    assert (place_files(files, True)["changed"], path.parent.exists()) == (True, False)
    assert [place_files(files, False)["changed"] for _ in range(2)] == [True, False]
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"\xff\0\r\n", 0o750)
    path.chmod(0o777)
    assert place_files(files, False)["paths"] == [str(path)]

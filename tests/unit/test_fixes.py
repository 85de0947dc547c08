"""Where the corrections are left out. The shelf's scenario runs them in the real source."""

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._build import fixes

FILE = "router.cpp"
FIX = [fixes.Addition(FILE, r"first\(", "one();", "helper"), fixes.Addition(FILE, r"second\(", "two();", "")]
SOURCE = "helper\n  first();\n  second();\n"


@pytest.fixture(autouse=True)
def own_fix(monkeypatch):
    monkeypatch.setattr(fixes, "_FIXES", {"own": FIX})


def test_each_line_goes_before_its_place(tmp_path):
    (file := tmp_path / FILE).write_text(SOURCE)
    assert (fixes.apply_fixes(tmp_path), file.read_text()) == (
        ["own"],
        "helper\none();\n  first();\ntwo();\n  second();\n",
    )


@pytest.mark.parametrize("text", [SOURCE.replace("second", "third"), SOURCE * 2, SOURCE.replace("helper", "")])
def test_a_source_that_differs_is_left_whole(tmp_path, text):
    (file := tmp_path / FILE).write_text(text)
    assert (fixes.apply_fixes(tmp_path), file.read_text()) == ([], text)


def test_a_link_is_not_followed(tmp_path):
    (outside := tmp_path / "owners.cpp").write_text(SOURCE)
    (tree := tmp_path / "tree").mkdir()
    (tree / FILE).symlink_to(outside)
    assert (fixes.apply_fixes(tree), outside.read_text()) == ([], SOURCE)

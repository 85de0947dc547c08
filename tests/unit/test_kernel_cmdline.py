import random
import shutil
import struct
import subprocess

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._boot import ensure
from ansible_collections.gpufleet.lab.plugins.module_utils._core.process import Result
from tests.simulator import write
from tests.support import refused

TARGETS = {"gpu_unlock.targets": "0000:21:00.0,0000:22:00.0"}
WORD = "gpu_unlock.targets=0000:21:00.0,0000:22:00.0"
GRUB = {"etc/default/grub": 'GRUB_CMDLINE_LINUX_DEFAULT="quiet"', "etc/default/grub.d/a.cfg": "GRUB_TIMEOUT=0"}
ENTRY = {"boot/loader/entries/a.conf": "linux /vmlinuz\noptions root=/dev/a rw"}
FILE = {"etc/kernel/cmdline": "root=/dev/a rw"}
EFI = "sys/firmware/efi/efivars/{}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"


@pytest.fixture(autouse=True)
def stay_with_pytest(monkeypatch):
    monkeypatch.setattr(ensure, "outlive_the_run", lambda: None)


def lay_out(root, files):
    for name, text in files.items():
        write(root / name, text)
    return root


def change(root, parameters=TARGETS, state="present", regenerate=False, check_mode=False):
    params = {"root": root, "parameters": parameters, "state": state, "regenerate": regenerate}
    return ensure.ensure_cmdline(params, check_mode)


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and "backups" not in path.parts}


def booted_with(root):
    """Each command line, worked out apart from the module: by bash for GRUB, and by joining lines for the rest."""
    lines = []
    if (root / "etc/default/grub").exists():
        script = 'for f in grub grub.d/*.cfg; do [ ! -f "$f" ] || . "./$f"; done; set -f; '
        script += "echo $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT"
        result = subprocess.run(
            ["bash", "-c", script], cwd=root / "etc/default", capture_output=True, timeout=30, check=True
        )
        lines.append(result.stdout.decode().split())
    for entry in root.glob("boot/loader/entries/*.conf"):
        rows = [line.split() for line in entry.read_text().splitlines()]
        lines.append([word for row in rows if row[:1] == ["options"] for word in row[1:]])
    return lines + [path.read_text().split("\n")[0].split() for path in root.glob("etc/kernel/cmdline")]


def round_trip(root):
    original, files = booted_with(root), contents(root)
    assert change(root, check_mode=True)["changed"]
    assert contents(root) == files
    assert change(root)["reboot_required"]
    assert booted_with(root) == [[*line, WORD] for line in original]
    assert not change(root)["changed"]
    assert change(root, state="absent")["changed"]
    assert not change(root, state="absent")["changed"]
    assert booted_with(root) == original
    return files


def test_recorded_boot_files(samples, tmp_path):
    refusals = {"el-words-outside-quotes": "grub, line 6", "proxmox-running": "Cannot tell where"}
    folders = sorted((samples / "hosts/boot").iterdir())
    assert len(folders) > len(refusals)
    for folder in folders:
        root = shutil.copytree(folder, tmp_path / folder.name)
        files = contents(root)
        if folder.name in refusals:
            with refused(refusals[folder.name]):
                change(root)
        else:
            round_trip(root)
        assert contents(root) == files


def test_any_settings_come_back_as_they_were(tmp_path):
    chance = random.Random(7)
    words = ["quiet", "console=tty1", "console=ttyS0,115200", "root=ZFS=rpool/a", "a.targets=1", "gpu_unlock.resume=0"]
    for index in range(30):

        def some():
            return " ".join(chance.sample(words, chance.randint(1, 4)))

        def assignment():
            name, quote = chance.choice(["GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT"]), chance.choice("\"'")
            earlier = chance.choice(["", f"${name} "]) if quote == '"' else ""
            start, end = chance.choice(["", "#", "export "]), chance.choice(["", " # it is"])
            return f"{start}{name}={quote}{earlier}{some()}{quote}{end}"

        kinds = [
            {"etc/default/grub": f"{assignment()}\n# don't\n{assignment()}"},
            {"etc/default/grub": assignment(), "etc/default/grub.d/50-cloud.cfg": assignment()},
            {
                "boot/loader/entries/a.conf": f"linux\t/a\noptions\t{some()}\noptions {some()}\n",
                "etc/kernel/cmdline": some(),
            },
            {"etc/kernel/cmdline": some()},
        ]
        root = lay_out(tmp_path / str(index), chance.choice(kinds))
        assert round_trip(root) == contents(root)

        original = booted_with(root)
        change(root, {"console": ["tty2", "hvc0"], "quiet": None})
        change(root, {"a.targets": None}, "absent")
        for old, new in zip(original, booted_with(root)):
            others = [word for word in old if not word.startswith(("console", "quiet", "a."))]
            assert sorted(new) == sorted([*others, "console=tty2", "console=hvc0", "quiet"])


@pytest.mark.parametrize(
    ("files", "mechanism"),
    [
        ({**GRUB, **ENTRY, **FILE, "proc/cmdline": "BOOT_IMAGE=/vmlinuz"}, "grub"),
        ({**GRUB, **ENTRY, EFI.format("LoaderInfo"): "\6\0\0\0" + "\0".join("systemd-boot 257")}, "systemd-boot"),
        ({**GRUB, **FILE, "proc/cmdline": r"initrd=\EFI\proxmox\6.8\initrd.img"}, "proxmox"),
        ({**GRUB, **FILE, "proc/cmdline": "BOOT_IMAGE=/a", "etc/kernel/proxmox-boot-uuids": "A"}, "grub"),
        ({**ENTRY, **FILE, EFI.format("StubInfo"): "systemd-stub"}, "uki"),
        ({**ENTRY, "etc/default/grub": "GRUB_ENABLE_BLSCFG=true", "proc/cmdline": "BOOT_IMAGE=/a"}, "bls"),
    ],
)
def test_the_mechanism_that_really_boots_is_found(tmp_path, files, mechanism):
    assert change(lay_out(tmp_path, files))["mechanism"] == mechanism


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({"etc/default/grub": 'A=1\nGRUB_CMDLINE_LINUX="quiet\nGRUB_TERMINAL="console"'}, "line 2: a quote"),
        ({"etc/default/grub": 'GRUB_CMDLINE_LINUX="quiet" iommu=pt'}, "line 1: words stand outside"),
        ({"etc/default/grub": "A=1\nGRUB_TIMEOUT = 5"}, "line 2: the shell"),
        ({"etc/default/grub": "A=1\r\nB=2"}, "line 1: it has a Windows line end"),
        ({**GRUB, "etc/default/grub.d/zzz.cfg": "GRUB_CMDLINE_LINUX_DEFAULT=x"}, "A later file"),
        ({"boot/loader/entries/a.conf": 'linux /a\noptions a="b'}, "line 2: a quote"),
        ({**GRUB, **ENTRY}, "Cannot tell"),
        ({**GRUB, EFI.format("Other"): "", "proc/cmdline": "root=/dev/a"}, "it gives no name"),
        ({**ENTRY, EFI.format("StubInfo"): "systemd-stub"}, "none of the places"),
        ({"etc/kernel/cmdline": "# note\nro", "etc/kernel/proxmox-boot-uuids": "A"}, "line 2: Proxmox reads"),
        ({**GRUB, EFI.format("LoaderInfo"): "Limine 9"}, "Limine"),
    ],
)
def test_refusals_change_nothing(tmp_path, files, phrase):
    before = contents(lay_out(tmp_path, files))
    with refused(phrase):
        change(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("parameters", "phrase"),
    [
        ({"a": "$(reboot)"}, "may hold only"),
        ({"a": 'b" c'}, "may hold only"),
        ({"iommu": True}, "in quotes"),
        ({"a=b": None}, "not the name"),
        ({"root": "/dev/b"}, "where the system is"),
        ({"rd.luks.name": "a"}, "where the system is"),
        ({"a": "b" * 2100}, "limit of 2047"),
    ],
)
def test_bad_parameters(tmp_path, parameters, phrase):
    with refused(phrase):
        change(lay_out(tmp_path, GRUB), parameters)


def test_words_for_init_stay_last_and_grubenv_keeps_its_size(tmp_path):
    files = {"boot/loader/entries/a.conf": "linux /a\noptions $kernelopts -- single"}
    lay_out(tmp_path, {**files, "boot/grub2/grubenv": "kernelopts=ro gpu-unlock.targets=all\n".ljust(1023, "#")})
    assert change(tmp_path)["cmdline"] == f"ro {WORD} -- single"
    assert (tmp_path / "boot/grub2/grubenv").stat().st_size == 1024


@pytest.mark.parametrize("code", [0, 1])
def test_a_failed_or_idle_regeneration_is_undone(tmp_path, monkeypatch, code):
    def regenerate(*_):
        write(tmp_path / "boot/grub/grub.cfg", "linux /half written")
        return Result(code, "out of space")

    before = contents(lay_out(tmp_path, {**GRUB, "boot/grub/grub.cfg": "linux /vmlinuz quiet"}))
    monkeypatch.setattr(ensure, "run", regenerate)
    with refused("grub-mkconfig", "earlier settings are back"):
        change(tmp_path, regenerate=True)
    assert contents(tmp_path) == before


def test_a_regeneration_that_was_put_off_is_made_up_and_checked(tmp_path, monkeypatch):
    def regenerate(command, _):
        assert command[-2:] == ["kernel-install", "add-all"]
        line = (tmp_path / "etc/kernel/cmdline").read_bytes()
        (tmp_path / "efi/EFI/Linux").mkdir(parents=True)
        section = b".cmdline" + struct.pack("<IIII", len(line), 0, 512, 4096)
        (tmp_path / "efi/EFI/Linux/a.efi").write_bytes(section.rjust(400, b"\0").ljust(4096, b"\0") + line)
        return Result(0, "")

    monkeypatch.setattr(ensure, "run", regenerate)
    change(lay_out(tmp_path, FILE))
    assert [change(tmp_path, regenerate=True)["changed"] for _ in range(2)] == [True, False]

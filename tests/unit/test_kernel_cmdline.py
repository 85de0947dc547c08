import os
import random
import shutil
import struct
import subprocess

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._boot import commit, ensure, images, pe
from ansible_collections.gpufleet.lab.plugins.module_utils._core.process import Result
from ansible_collections.gpufleet.lab.plugins.module_utils._driver.signing import enrolment
from ansible_collections.gpufleet.lab.plugins.module_utils._host.boot import next_kernels
from ansible_collections.gpufleet.lab.plugins.module_utils._host.distributions import distribution_of
from ansible_collections.gpufleet.lab.plugins.module_utils._unlock.boot import read_settings
from tests.simulator import write
from tests.support import refused

TARGETS = {"gpu_unlock.targets": "0000:21:00.0,0000:22:00.0"}
WORD = "gpu_unlock.targets=0000:21:00.0,0000:22:00.0"
GRUB = {"etc/default/grub": 'GRUB_CMDLINE_LINUX_DEFAULT="quiet"', "etc/default/grub.d/a.cfg": "GRUB_TIMEOUT=0"}
ENTRY = {"boot/loader/entries/a.conf": "linux /vmlinuz\noptions root=/dev/a rw"}
FILE = {"etc/kernel/cmdline": "root=/dev/a rw"}
EFI = "sys/firmware/efi/efivars/{}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
SYSTEMD_BOOT = {EFI.format("LoaderInfo"): "systemd-boot 252"}
# As Debian's kernel-install leaves a host.
GENERATED = {
    **SYSTEMD_BOOT,
    "etc/machine-id": "ab12",
    "boot/efi/loader/entries/ab12-6.1.conf": "version 6.1\noptions root=/dev/a rw systemd.machine_id=ab12\nlinux /l",
    "proc/cmdline": r"initrd=\ab12\6.1\initrd root=/dev/a rw systemd.machine_id=ab12 single",
}
UNIFIED = {**FILE, EFI.format("StubInfo"): "systemd-stub", "boot/vmlinuz-6.1": "", "lib/modules/6.1/modules.dep": ""}
BY_LAYOUT = {**UNIFIED, "etc/kernel/install.conf": "layout=uki"}
BY_DRACUT = {**UNIFIED, "etc/dracut.conf.d/uki.conf": 'uefi="yes"\nkernel_cmdline="root=/dev/a rw"'}
SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
IMAGE = "efi/EFI/Linux/debian-6.1.efi"


@pytest.fixture(autouse=True)
def stay_with_pytest(monkeypatch):
    monkeypatch.setattr(commit, "outlive_the_run", lambda: None)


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
        (
            {**GRUB, **ENTRY, **SYSTEMD_BOOT, "proc/cmdline": "BOOT_IMAGE=/a"}
            | {"etc/kernel/cmdline": "BOOT_IMAGE=/a"},
            "systemd-boot",
        ),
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
        ({**ENTRY, "etc/kernel/cmdline": "title Arch\nlinux /vmlinuz\noptions rw"}, "line 1: this is a line of a boot"),
        ({"etc/kernel/cmdline": "# mine\n  options\troot=/dev/a"}, "line 2: this is a line of a boot entry"),
        ({"etc/kernel/cmdline": 'GRUB_CMDLINE_LINUX="quiet"'}, "line 1: this is a shell variable"),
        ({"etc/kernel/cmdline": "\ufeffroot=/dev/a"}, "line 1: it has a character"),
        ({"etc/default/grub": 'A=1\nGRUB_CMDLINE_LINUX="quiet\xa0iommu=pt"'}, "line 2: it has a character"),
        ({"etc/kernel/cmdline": 'rw\na="b" c="d'}, "line 2: a quote"),
        ({**SYSTEMD_BOOT, **FILE}, "mount the EFI system partition"),
        ({**BY_DRACUT, "etc/dracut.conf.d/uki.conf": "uefi=yes"}, "would replace the whole line"),
        ({**BY_DRACUT, "etc/dracut.conf": "kernel_cmdline=rw quiet"}, "dracut.conf, line 1: words stand outside"),
        ({**BY_DRACUT, "etc/dracut.conf.d/zzz.conf": "kernel_cmdline=rw"}, "A later file"),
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
    monkeypatch.setattr(commit, "run", regenerate)
    with refused("grub-mkconfig", "earlier settings are back"):
        change(tmp_path, regenerate=True)
    assert contents(tmp_path) == before


def test_later_kernels_get_the_entrys_words_and_not_this_boots(tmp_path):
    result = change(lay_out(tmp_path, GENERATED))
    assert (tmp_path / "etc/kernel/cmdline").read_text() == f"root=/dev/a rw {WORD}\n"
    assert [diff["before"] for diff in result["diff"] if "etc/kernel" in diff["after_header"]] == [""]
    assert not change(tmp_path)["changed"]
    assert read_settings(tmp_path)["configured"] == TARGETS["gpu_unlock.targets"]


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({}, None),
        ({"proc/cmdline": f"root=/dev/a {WORD}"}, "root=/dev/a rw"),
        ({"usr/lib/kernel/cmdline": f"root=/dev/a {WORD} quiet"}, "root=/dev/a quiet"),
    ],
)
def test_a_removed_parameter_does_not_come_back_with_the_next_kernel(tmp_path, files, text):
    assert change(lay_out(tmp_path, {**GENERATED, **files}), state="absent")["changed"] == bool(text)
    assert [path.read_text().strip() for path in tmp_path.glob("etc/kernel/cmdline")] == [text] * bool(text)


VARIANT = {"boot/efi/loader/entries/ab12-6.1-single.conf": "version 6.1\noptions root=/dev/a single\nlinux /l"}


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"proc/cmdline": "root=/dev/old rw"}, None),
        ({"proc/cmdline": "root=/dev/a rootflags=subvol=snapshot"}, None),
        (VARIANT, None),
        ({**VARIANT, "proc/cmdline": "root=/dev/a rw"}, "root=/dev/a rw"),
        ({**VARIANT, EFI.format("LoaderEntrySelected"): "ab12-6.1.conf"}, "root=/dev/a rw"),
        ({"usr/lib/kernel/cmdline": "quiet"}, "root=/dev/a rw"),
    ],
)
def test_the_line_for_later_kernels_is_never_guessed(tmp_path, files, line):
    (warning,) = change(lay_out(tmp_path, {**GENERATED, **files}))["warnings"]
    assert [path.read_text() for path in tmp_path.glob("etc/kernel/cmdline")] == [f"{line} {WORD}\n"] * bool(line)
    assert (f"boot with '{line} {WORD}'" if line else "Later kernels may lack") in warning


@pytest.mark.parametrize("value", ["$(cat /etc/kernel/cmdline)", '"$(< /etc/kernel/cmdline)"'])
def test_dracut_may_read_the_file(tmp_path, value):
    lay_out(tmp_path, {**UNIFIED, "etc/dracut.conf.d/uki.conf": f"uefi=yes\nkernel_cmdline={value}"})
    change(tmp_path, {"rw": None}, "absent")
    assert (tmp_path / "etc/kernel/cmdline").read_text() == "root=/dev/a\n"


@pytest.mark.parametrize("comment", ["# the first disk", "#mine"])
def test_a_word_goes_before_a_comment_since_some_tools_read_no_further(tmp_path, comment):
    change(lay_out(tmp_path, {**FILE, "etc/kernel/cmdline": f"root=/dev/a {comment}"}))
    assert (tmp_path / "etc/kernel/cmdline").read_text() == f"root=/dev/a {WORD} {comment}\n"
    assert not change(tmp_path)["changed"]


@pytest.mark.parametrize("age", [-100, 100])
@pytest.mark.parametrize("line", ["root=/dev/a by_grubby", f"root=/dev/a {WORD}"])
def test_fedoras_two_files_keep_their_order_in_time(tmp_path, age, line):
    lay_out(tmp_path, {**ENTRY, "etc/kernel/cmdline": line, "etc/default/grub": "GRUB_ENABLE_BLSCFG=true"})
    ours, grubs = tmp_path / "etc/kernel/cmdline", tmp_path / "etc/default/grub"
    os.utime(grubs, (1000, 1000))
    os.utime(ours, (1000 + age, 1000 + age))
    assert change(tmp_path)["mechanism"] == "bls"
    assert (ours.stat().st_mtime_ns < grubs.stat().st_mtime_ns) == (age < 0)


@pytest.mark.parametrize(("files", "home"), [(FILE, "etc/kernel/cmdline"), ({}, "etc/cmdline.d/zz-gpufleet.conf")])
def test_mkinitcpio_alone_reads_the_pieces(tmp_path, files, home):
    before = contents(lay_out(tmp_path, {**files, "etc/cmdline.d/a.conf": "# mine\nquiet", "etc/mkinitcpio.conf": ""}))
    assert "quiet" in change(tmp_path)["cmdline"]
    assert WORD in (tmp_path / home).read_text()
    change(tmp_path, state="absent")
    assert contents(tmp_path) == before
    (lay_out(tmp_path, FILE) / "etc/mkinitcpio.conf").unlink()
    assert change(tmp_path)["cmdline"] == f"root=/dev/a rw {WORD}"


def test_any_settings_of_dracut_come_back_as_they_were(tmp_path):
    chance = random.Random(11)
    names = ["etc/dracut.conf", "usr/lib/dracut/dracut.conf.d/5-a.conf", "etc/dracut.conf.d/10-b.conf"]

    def line(root):
        script = "".join(f". {name}; " for name in (*names, "etc/dracut.conf.d/zz-gpufleet.conf"))
        command = ["bash", "-c", script + "echo $kernel_cmdline"]
        return subprocess.run(command, cwd=root, capture_output=True, timeout=30, check=True, text=True).stdout.split()

    def assignment():
        words, quote = " ".join(chance.sample(["rw", "quiet", "iommu=on", "a.b=c,d"], 2)), chance.choice("\"'")
        return f"uefi=yes\nkernel_cmdline{chance.choice(['', '+'])}={quote} {words}{quote}{chance.choice(['', ' # a'])}"

    for index in range(5):
        root = lay_out(tmp_path / str(index), {name: assignment() for name in names})
        before, words = contents(root), line(root)
        change(root)
        assert line(root) == [*words, WORD]
        assert read_settings(root)["configured_in"] == "/etc/dracut.conf.d/zz-gpufleet.conf"
        change(root, state="absent")
        assert contents(root) == before
        change(root, {"iommu": "pt"})
        assert line(root) == [*(word for word in words if word != "iommu=on"), "iommu=pt"]


def der(*items):
    content = b"".join(items)
    return b"0" + (bytes([len(content)]) if len(content) < 128 else b"\x82" + len(content).to_bytes(2, "big")) + content


def image(line, *signers, release=""):
    """As much of a unified image as is read."""
    sections = {b".cmdline": line.encode() + b"\0", b".uname": release.encode(), b".linux": bytes(600)}
    table = body = signatures = b""
    for name, data in sections.items():
        table += struct.pack("<8sI4xII16x", name, len(data), len(data), 1024 + len(body))
        body += data
    for signer in signers:
        message = der(der(b"oid"), der(der(der(b"1"), der(bytes(200)), der(der(der(b"1"), der(signer))))))
        signatures += struct.pack("<I4x", 8 + len(message)) + message + bytes(-len(message) % 8)
    head = struct.pack("<2s58xI4s2xH12xH2x", b"MZ", 64, b"PE", len(sections), 240)
    head += struct.pack("<H142xII88x", 0x20B, 1024 + len(body), len(signatures))
    return (head + table).ljust(1024, b"\0") + body + signatures


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_any_image_is_read_and_a_damaged_one_never_crashes(tmp_path):
    chance, path = random.Random(3), tmp_path / "a.efi"
    for _ in range(100):
        words = chance.sample(["rw", 'a="b c"', WORD], chance.randint(0, 3))
        signers = {chance.randbytes(chance.randint(1, 300)) for _ in range(chance.randint(0, 2))}
        content = image(" ".join(words), *signers, release="6.1")
        assert pe.read_image(put(path, content)) == pe.Image(path, words, "6.1", True, signers)
        cut = pe.read_image(put(path, content[: chance.randrange(len(content))]))
        assert not (cut and cut.whole)
        damaged = bytearray(content)
        for _ in range(20):
            damaged[chance.randrange(len(content))] = chance.randrange(256)
        pe.read_image(put(path, damaged))


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """A host under Secure Boot with one signed image. Gives the commands of a tool that leaves these files."""
    put(tmp_path / SECURE_BOOT, b"\6\0\0\0\1")
    put(tmp_path / IMAGE, image("root=/dev/a rw", b"owner"))

    def play(files, code=0):
        def run(command, _):
            commands.append(" ".join(command[2:]))
            for name, content in files.items():
                put(tmp_path / name, content)
            return Result(code, "No space left on device")

        commands = []
        monkeypatch.setattr(commit, "run", run)
        return commands

    return play


GOOD = image(f"root=/dev/a rw {WORD}", b"owner")
KERNEL_INSTALL = "kernel-install add 6.1 /boot/vmlinuz-6.1"


@pytest.mark.parametrize(
    ("files", "command", "place"),
    [
        (BY_LAYOUT, KERNEL_INSTALL, "kernel/cmdline"),
        ({name: text for name, text in BY_LAYOUT.items() if name not in FILE}, KERNEL_INSTALL, "kernel/cmdline"),
        (BY_DRACUT, "dracut --force --kver 6.1", "dracut.conf.d/zz-gpufleet.conf"),
        (
            {**BY_DRACUT, "etc/kernel/install.conf": "layout=uki\nuki_generator=dracut"},
            KERNEL_INSTALL,
            "dracut.conf.d/zz-gpufleet.conf",
        ),
        ({**BY_DRACUT, "etc/kernel/install.conf": "layout=uki\nuki_generator=ukify"}, KERNEL_INSTALL, "kernel/cmdline"),
        ({**UNIFIED, "etc/mkinitcpio.d/a.preset": "default_uki=/a.efi"}, "mkinitcpio --allpresets", "kernel/cmdline"),
    ],
)
def test_a_regeneration_that_was_put_off_is_made_up_by_the_hosts_tool(tmp_path, tool, files, command, place):
    commands = tool({IMAGE: GOOD})
    # The owner has deleted this kernel's image, and another system shares the ESP.
    lay_out(tmp_path, {**files, "boot/vmlinuz-6.2": "", "lib/modules/6.2/modules.dep": ""})
    os.utime(put(tmp_path / "efi/EFI/Linux/other.efi", image("root=/dev/b", release="7.0")), (4e9, 4e9))
    assert change(tmp_path)["cmdline"] == f"root=/dev/a rw {WORD}"
    assert read_settings(tmp_path)["configured_in"] == f"/etc/{place}"
    assert [change(tmp_path, regenerate=True)["changed"] for _ in range(2)] == [True, False]
    assert commands == [command]
    assert not list(tmp_path.glob("var/**/*.efi"))


@pytest.mark.parametrize(
    ("files", "code", "phrase"),
    [
        ({IMAGE: GOOD[:1500], "efi/EFI/Linux/new.efi": b""}, 1, "No space left"),
        ({IMAGE: GOOD[:1500]}, 0, "cut short"),
        ({IMAGE: image(f"root=/dev/a rw {WORD}")}, 0, "is not signed"),
        ({IMAGE: image(f"root=/dev/a rw {WORD}", b"stranger")}, 0, "is not signed"),
        ({IMAGE: GOOD, "efi/EFI/Linux/debian-6.1+3.efi": image(f"root=/dev/a {WORD}")}, 0, "is not signed"),
        ({IMAGE: image(WORD, b"owner")}, 0, "lacks root=/dev/a"),
        ({}, 0, "has 'root=/dev/a rw'"),
    ],
    ids=["failed", "cut", "unsigned", "other key", "other name", "no root", "idle"],
)
def test_an_image_that_would_not_do_is_taken_back(tmp_path, tool, files, code, phrase):
    tool(files, code)
    before = contents(lay_out(tmp_path, BY_LAYOUT))
    with refused(phrase, "earlier settings are back"):
        change(tmp_path, regenerate=True)
    assert contents(tmp_path) == before
    assert not change(tmp_path, state="absent", regenerate=True)["changed"]


def test_an_image_that_has_lost_its_initramfs_is_taken_back(tmp_path, tool):
    tool({IMAGE: GOOD})
    put(tmp_path / IMAGE, earlier := image("root=/dev/a rw", b"owner").replace(b".uname\0", b".initrd"))
    with refused("has no initramfs"):
        change(lay_out(tmp_path, BY_LAYOUT), regenerate=True)
    assert (tmp_path / IMAGE).read_bytes() == earlier


def test_no_signature_is_needed_once_secure_boot_is_off(tmp_path, tool):
    tool({IMAGE: image(f"root=/dev/a rw {WORD}")})
    put(tmp_path / SECURE_BOOT, bytes(5))
    assert change(lay_out(tmp_path, BY_LAYOUT), regenerate=True)["changed"]


def test_copies_that_cannot_be_put_back_are_kept_and_named(tmp_path, tool, monkeypatch):
    def fail(*_):
        raise OSError("Read-only file system")

    tool({IMAGE: b""}, 1)
    monkeypatch.setattr(images, "_put_back", fail)
    with refused("Do NOT reboot", "/var/backups/gpufleet-boot/"):
        change(lay_out(tmp_path, BY_LAYOUT), regenerate=True)
    assert [path.read_bytes() for path in tmp_path.glob("var/**/*.efi")] == [image("root=/dev/a rw", b"owner")]
    with refused("A run was cut off", "/images"):
        change(tmp_path, regenerate=True)


@pytest.mark.parametrize(
    ("files", "content", "phrase"),
    [
        (BY_LAYOUT, image("root=/dev/a rw"), "has no signature"),
        (BY_LAYOUT, image("root=/dev/a rd.luks.uuid=b", b"owner"), "finds the system by rd.luks.uuid=b"),
        (BY_LAYOUT, image("root=/dev/a luks.name=b=c", b"owner"), "finds the system by luks.name=b=c"),
        (BY_LAYOUT, GOOD[:1500], "is cut short"),
        (BY_LAYOUT, b"", "Mount the EFI system partition"),
        (UNIFIED, GOOD, "says how to make one"),
    ],
    ids=["trusted by its hash", "settings are stale", "encrypted", "cut", "no image", "no tool"],
)
def test_check_mode_knows_of_an_image_that_cannot_be_made(tmp_path, tool, files, content, phrase):
    put(lay_out(tmp_path, files) / IMAGE, content)
    with refused(phrase):
        change(tmp_path, regenerate=True, check_mode=True)


def test_a_full_esp_leaves_every_entry_as_it_was(tmp_path, monkeypatch):
    def write_or_fail(path, text, mode):
        if path.name == "b.conf":
            raise OSError(28, "No space left on device")
        write_atomically(path, text, mode)

    before = contents(lay_out(tmp_path, {**ENTRY, **FILE, "boot/loader/entries/b.conf": "linux /b\noptions rw"}))
    write_atomically = commit.write_atomically
    monkeypatch.setattr(commit, "write_atomically", write_or_fail)
    with refused("b.conf cannot be written: No space left", "earlier settings are back"):
        change(tmp_path)
    assert contents(tmp_path) == before


def test_what_grub_left_behind_is_not_believed(tmp_path):
    left = {"etc/default/grub": f'GRUB_CMDLINE_LINUX="{WORD}"', "boot/grub/grub.cfg": "linux /vmlinuz-6.1"}
    lay_out(tmp_path, {**GENERATED, **left})
    assert read_settings(tmp_path)["configured"] is None
    assert next_kernels(tmp_path, ["6.1", "6.2"]) == ["6.2"]


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"usr/sbin/dkms": "3.0.10"}, "Install mokutil. Run `mkdir -p /var/lib/dkms && openssl req"),
        ({"usr/sbin/dkms": "generate_mok)", "usr/bin/mokutil": ""}, "Run `dkms generate_mok` and `mokutil --import"),
        ({"var/lib/dkms/mok.pub": "key", EFI.format("MokNew"): "a key"}, "The request to enrol /var/lib/dkms/mok.pub"),
    ],
)
def test_the_way_to_a_trusted_key_is_one_that_the_host_has(tmp_path, files, start):
    debian = distribution_of({"distribution": "debian", "release": "12"})
    assert enrolment(lay_out(tmp_path, files), debian).startswith(start)

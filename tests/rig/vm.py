"""Turn a container's files into a virtual machine that boots by BIOS and GRUB. It needs no KVM and no loop device."""

import contextlib
import shutil
import subprocess

from tests.rig.cache import CACHE, require_packages, run
from tests.simulator import write

SSH_PORT = 2222
# Emulation is slow, and these halve the boot time.
_OPTIONS = "mitigations=off console=ttyS0"
_NETWORK = "[Match]\nName=e*\n[Network]\nDHCP=ipv4"
# No emulated device takes NVIDIA's IDs, so the simulated cards are mounted over the bus once the system is up.
_CARDS = """[Unit]
Before=ssh.service
[Service]
Type=oneshot
ExecStart=/bin/mount --bind /opt/cards/sys/bus/pci/devices /sys/bus/pci/devices
[Install]
WantedBy=multi-user.target"""
_IDLE_UNITS = ("apt-daily.timer", "apt-daily-upgrade.timer", "e2scrub_reap.service", "getty@tty1.service")


def _lay_out(container, root, cards):
    run("cp", "-a", run("podman", "mount", container).strip(), root)
    run("podman", "umount", container)
    for name in ("etc/systemd/system/ssh.service.d", "usr/local/sbin", "run"):
        shutil.rmtree(root / name)
        (root / name).mkdir()
    run("cp", "-a", CACHE / "upstream" / cards, root / "opt/cards")
    run("cp", *(root / "opt/cards/usr/bin").iterdir(), root / "usr/bin")
    shutil.copy(CACHE / "ssh/key.pub", root / "root/.ssh/authorized_keys")
    files = {
        "etc/fstab": "LABEL=root / ext4 defaults 0 1",
        "etc/hostname": "vm",
        "etc/hosts": "127.0.0.1 localhost vm",
        "etc/systemd/network/e.network": _NETWORK,
        "etc/systemd/system/cards.service": _CARDS,
        "etc/default/grub.d/00-vm.cfg": f'GRUB_TIMEOUT=0\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX="{_OPTIONS}"',
        "boot/grub/grub.cfg": f"linux /vmlinuz root=LABEL=root ro {_OPTIONS}\ninitrd /initrd.img\nboot",
    }
    for name, text in files.items():
        write(root / name, text)
    run("systemctl", f"--root={root}", "enable", "systemd-networkd", "cards")
    run("systemctl", f"--root={root}", "mask", "serial-getty@ttyS0.service", *_IDLE_UNITS)
    run("systemctl", f"--root={root}", "disable", "upstream")
    run("chroot", root, "dpkg-divert", "--quiet", "--no-rename", "--remove", "/usr/sbin/grub-probe")
    (root / "usr/sbin/grub-probe.distrib").replace(root / "usr/sbin/grub-probe")
    shutil.copytree(root / "usr/lib/grub/i386-pc", root / "boot/grub/i386-pc")
    image = ("-O", "i386-pc", "-p", "(hd0,msdos1)/boot/grub", "-o", "/boot/core.img", "biosdisk", "part_msdos", "ext2")
    run("chroot", root, "grub-mkimage", *image)


def _make_disk(root, disk):
    run("truncate", "--size=4G", disk)
    run("sfdisk", "--quiet", disk, input="2048,,83,*")
    run("mke2fs", "-q", "-t", "ext4", "-L", "root", "-d", root, "-E", "offset=1048576", disk, "4095M")
    with disk.open("r+b") as file:
        file.write((root / "usr/lib/grub/i386-pc/boot.img").read_bytes()[:440])
        file.seek(512)
        file.write((root / "boot/core.img").read_bytes())


@contextlib.contextmanager
def running(container, cards, folder):
    require_packages("qemu-system-x86", "fdisk", "e2fsprogs", "systemd")
    _lay_out(container, folder / "root", cards)
    _make_disk(folder / "root", disk := folder / "disk.raw")
    shutil.rmtree(folder / "root")
    words = (
        "qemu-system-x86_64 -accel tcg -machine q35 -cpu qemu64 -smp 1 -m 1024 -display none -vga none "
        f"-serial file:{folder}/serial.log -drive file={disk},format=raw,if=virtio,cache=unsafe -device virtio-rng-pci "
        f"-nic user,model=virtio-net-pci,ipv6=off,restrict=on,hostfwd=tcp:127.0.0.1:{SSH_PORT}-:22"
    )
    with subprocess.Popen(words.split(), stdin=subprocess.DEVNULL) as qemu:
        try:
            yield
        finally:
            qemu.kill()
            disk.unlink()

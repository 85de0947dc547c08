# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: sudo
short_description: Ansible's sudo method, for sudo-rs too
author: The gpufleet.lab maintainers (!UNKNOWN)
description:
  - Ubuntu's sudo is sudo-rs from 25.10 on. ansible-core 2.19 does not know its password prompt, and waits in vain.
  - It takes the settings of P(ansible.builtin.sudo#become).
options:
  become_user:
    description: The user to become.
    default: root
    ini: [{section: privilege_escalation, key: become_user}, {section: sudo_become_plugin, key: user}]
    vars: [{name: ansible_become_user}, {name: ansible_sudo_user}]
    env: [{name: ANSIBLE_BECOME_USER}, {name: ANSIBLE_SUDO_USER}]
    keyword: [{name: become_user}]
  become_exe:
    description: The program.
    default: sudo
    ini: [{section: privilege_escalation, key: become_exe}, {section: sudo_become_plugin, key: executable}]
    vars: [{name: ansible_become_exe}, {name: ansible_sudo_exe}]
    env: [{name: ANSIBLE_BECOME_EXE}, {name: ANSIBLE_SUDO_EXE}]
    keyword: [{name: become_exe}]
  become_flags:
    description: The program's options.
    default: -H -S -n
    ini: [{section: privilege_escalation, key: become_flags}, {section: sudo_become_plugin, key: flags}]
    vars: [{name: ansible_become_flags}, {name: ansible_sudo_flags}]
    env: [{name: ANSIBLE_BECOME_FLAGS}, {name: ANSIBLE_SUDO_FLAGS}]
    keyword: [{name: become_flags}]
  become_pass:
    description: The password.
    type: str
    secret: true
    ini: [{section: sudo_become_plugin, key: password}]
    vars: [{name: ansible_become_password}, {name: ansible_become_pass}, {name: ansible_sudo_pass}]
    env: [{name: ANSIBLE_BECOME_PASS}, {name: ANSIBLE_SUDO_PASS}]
  sudo_chdir:
    description: A folder to change to first.
    type: string
    ini: [{section: sudo_become_plugin, key: chdir}]
    vars: [{name: ansible_sudo_chdir}]
    env: [{name: ANSIBLE_SUDO_CHDIR}]
"""

from ansible.plugins.become import sudo


class BecomeModule(sudo.BecomeModule):
    fail = (*sudo.BecomeModule.fail, "Authentication failed, try again.")  # type: ignore[assignment]
    missing = (*sudo.BecomeModule.missing, "interactive authentication is required")  # type: ignore[assignment]

    def check_password_prompt(self, b_output: bytes) -> bool:
        # sudo-rs puts the prompt that it is given into one of its own: [sudo: PROMPT] Password:
        return super().check_password_prompt(b_output.replace(b"[sudo: [sudo", b"[sudo"))

"""The few lines that every module shares."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .errors import FleetError
from .files import explain


def run_module(arguments: dict[str, Any], action: Callable[[dict[str, Any], bool], dict[str, Any]]) -> None:
    """Call `action(parameters, check_mode)`, and show its FleetError as the task's one message."""
    module = AnsibleModule(argument_spec=arguments, supports_check_mode=True)
    # The unprivileged users must be able to read what root writes, also on hosts with a strict umask.
    os.umask(0o022)
    try:
        result = action(dict(module.params), bool(module.check_mode))
    except FleetError as error:
        module.fail_json(msg=str(error), **error.result)
    except OSError as error:
        module.fail_json(msg=explain(error))
    for warning in result.pop("warnings", []):
        module.warn(warning)
    module.exit_json(**{"changed": False, **result})

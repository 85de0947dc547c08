"""What the filters over `ansible_facts.gpu` share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ...module_utils._core.errors import FleetError


def over_facts(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(gpu: object, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(gpu, Mapping):
            raise AnsibleFilterError("This filter takes ansible_facts.gpu. Run gpufleet.lab.gpu_facts first.")
        try:
            return function(gpu, *args, **kwargs)
        except FleetError as error:
            raise AnsibleFilterError(str(error)) from None

    return apply

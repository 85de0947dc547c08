"""Plan the instances on the controller, where JMESPath is."""

from __future__ import annotations

import re
from typing import Any

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import as_absolute_path, as_bool, as_int
from ..module_utils._model.facts import Card
from ..module_utils._serving.instances import Settings, plan_instances
from ..plugin_utils._actions import Action


def query(expression: str, card: Card) -> object:
    try:
        import jmespath
    except ImportError:
        raise FleetError("`cards: {where: ...}` needs JMESPath on the controller: pip install jmespath.") from None
    return jmespath.search(expression, card)


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # The message leaves the value out, where an HTTP library's would quote it.
        if not re.fullmatch(r"[!-~]*", str(args["hf_token"] or "").strip()):
            raise FleetError("llama_server_hf_token must be one word of ASCII characters.")
        as_int(args["drain_timeout"], "llama_server_drain_timeout", 0, 86400)
        settings = Settings(
            models_dir=as_absolute_path(args["models_dir"], "llama_server_models_dir").rstrip("/"),
            api_key=args["api_key"],
            pdl=as_bool(args["pdl"], "llama_server_pdl"),
            ignored_cards=args["ignored_cards"],
            query=query,
            cooling=args["cooling"],
            driver_to_come=args["driver_to_come"],
        )
        plan = plan_instances(args["instances"], args["gpu"], settings)
        for model in plan["models"]:
            for upload in model.get("uploads", []):
                upload["src"] = self.find_file(upload["src"], f"{model['where']}.controller")
        return plan

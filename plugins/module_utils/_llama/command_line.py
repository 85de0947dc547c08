"""Read a llama-server's command line and environment as it does, without its --help. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .options import PLACING, canonical_name, takes_value, tensor_overrides

# By a flag's one name: True for a switch, the text of its value, or a list where it has several.
FlagValues = dict[str, object]
Given = tuple[str, object]

SECRET_FLAGS = ("api-key", "hf-token", "connect-code", "mcp-servers-json")
_FLAG = re.compile(r"(?s)--?([A-Za-z][\w.-]*)(?:=(.*))?")
# A flag's one name, and its other spellings. Those that bear on speed or memory are in options.py.
_SPELLINGS = (
    "model m; model-url mu; docker-repo dr; hf-repo hf hfr; hf-file hff; hf-token hft; mmproj mm; mmproj-url mmu; "
    "model-draft md spec-draft-model; hf-repo-draft hfd hfrd spec-draft-hf; alias a; device dev; shard ple; "
    "threads-batch tb; cpu-mask C; cpu-range Cr; cpu-mask-batch Cb; cpu-range-batch Crb; n-predict n predict; "
    "escape e; kv-offload kvo; no-kv-offload nkvo; no-repack nr; lazy-mode lzm; cpu-moe cmoe; verbose v log-verbose; "
    "log-verbosity lv verbosity; seed s; sampler-seq sampling-seq; temp temperature; top-n-sigma top-nsigma; "
    "typical typical-p; logit-bias l; json-schema j; json-schema-file jf; backend-sampling bs; defrag-thold dt; "
    "spec-draft-threads td threads-draft; spec-draft-threads-batch tbd threads-batch-draft; "
    "spec-draft-cpu-mask Cd cpu-mask-draft; spec-draft-cpu-range Crd cpu-range-draft; "
    "spec-draft-cpu-strict cpu-strict-draft; spec-draft-prio prio-draft; spec-draft-poll poll-draft; "
    "spec-draft-cpu-mask-batch Cbd cpu-mask-batch-draft; spec-draft-cpu-strict-batch cpu-strict-batch-draft; "
    "spec-draft-prio-batch prio-batch-draft; spec-draft-poll-batch poll-batch-draft; "
    "spec-draft-override-tensor otd override-tensor-draft; spec-draft-cpu-moe cmoed cpu-moe-draft; "
    "spec-draft-n-cpu-moe ncmoed spec-draft-ncmoe n-cpu-moe-draft; spec-draft-p-split draft-p-split; "
    "draft-max draft draft-n; draft-min draft-n-min; lookup-cache-static lcs; lookup-cache-dynamic lcd; "
    "ctx-checkpoints ctxcp swa-checkpoints; checkpoint-min-step cms; cache-ram cram; kv-unified kvu; "
    "no-kv-unified no-kvu; reverse-prompt r; special sp; cont-batching cb; no-cont-batching nocb; direct-io dio; "
    "no-direct-io ndio; no-mmproj no-mmproj-auto; mmproj-device mmdev; agent ag; no-agent no-ag; webui ui; "
    "no-webui no-ui; webui-config ui-config; webui-config-file ui-config-file; webui-mcp-proxy ui-mcp-proxy; "
    "no-webui-mcp-proxy no-ui-mcp-proxy; embeddings embedding; reranking rerank; timeout to; reasoning rea; "
    "slot-prompt-similarity sps"
)
_NAMES = {other: names.split()[0] for names in _SPELLINGS.split(";") for other in names.split()}
# The variables that are not LLAMA_ARG_ and the flag's name.
_PREFIX = "LLAMA_ARG_"
_OTHER_VARIABLES = {"LLAMA_API_KEY": "api-key", "HF_TOKEN": "hf-token", "MTMD_BACKEND_DEVICE": "mmproj-device"}
_IRREGULAR = {
    "batch": "batch-size", "ubatch": "ubatch-size", "rope-scaling-type": "rope-scaling", "n-parallel": "parallel",
    "spec-draft-cache-type-k": "spec-draft-type-k", "spec-draft-cache-type-v": "spec-draft-type-v",
    "spec-draft-hf-repo": "hf-repo-draft", "checkpoint-min-spacing-nt": "checkpoint-min-step", "static-path": "path",
    "endpoint-metrics": "metrics", "endpoint-props": "props", "endpoint-slots": "slots", "think": "reasoning-format",
    "no-endpoint-slots": "no-slots", "think-budget": "reasoning-budget",
    "think-budget-message": "reasoning-budget-message",
}  # fmt: skip
# Given again, these add to what was given before. Of any other flag, the last counts.
_ADDING = re.compile(
    r"(spec-draft-)?override-tensor|override-kv|(lora|control-vector)(-scaled)?|shard|alias|tags|api-key|spec-type|"
    r"logit-bias|dry-sequence-breaker|reverse-prompt"
)
_NO_OPPOSITES = ("host", "mmproj")  # no-host and no-mmproj are flags of their own
_TRUTH = {"true": True, "enabled": True, "false": False, "disabled": False}


def one_name(spelling: str) -> str:
    spelling = spelling.replace("_", "-")
    return canonical_name(spelling) if takes_value(spelling) else _NAMES.get(spelling, spelling)


def read_command(words: Sequence[str], variables: Mapping[str, str]) -> FlagValues:
    """Return what these arguments and this environment set. The arguments outrank the variables."""
    given = [keyed(name, text) for name, text in variables.items() if is_flag_variable(name)]
    return merged([*given, *_flags_in(words)])


def is_flag_variable(name: str) -> bool:
    return name.startswith(_PREFIX) or name in _OTHER_VARIABLES


def keyed(key: str, text: str) -> Given:
    """Read a variable, or a line of a preset file, where a switch has a value too."""
    if is_flag_variable(key):
        name = _OTHER_VARIABLES.get(key) or key.removeprefix(_PREFIX).lower().replace("_", "-")
        key = _IRREGULAR.get(name, name)
    return one_name(key), _TRUTH.get(text, text)


def _flags_in(words: Sequence[str]) -> Iterator[Given]:
    """llama-server takes no word that is not a flag's, so a flag's values are all the words up to the next."""
    groups: list[tuple[str, list[str]]] = []
    for word in words:
        awaits_secret = bool(groups) and groups[-1][0] in SECRET_FLAGS and not groups[-1][1]
        if (flag := _FLAG.fullmatch(word)) and not awaits_secret:
            groups.append((one_name(flag[1]), [] if flag[2] is None else [flag[2]]))
        elif groups:
            groups[-1][1].append(word)
    return ((name, values if len(values) > 1 else values[0] if values else True) for name, values in groups)


def merged(given: Iterable[Given]) -> FlagValues:
    values: FlagValues = {}
    for name, value in given:
        if name.removeprefix("no-") not in _NO_OPPOSITES:
            values.pop(name.removeprefix("no-") if name.startswith("no-") else f"no-{name}", None)
        if name not in values or not _ADDING.fullmatch(name):
            values[name] = value
            continue
        earlier, names = values[name], list(values)
        # The first override that fits a tensor wins, so those that stood between the two keep their place.
        between = [one for one in names[names.index(name) + 1 :] if one in PLACING and name in PLACING]
        folded = tensor_overrides({one: values.pop(one) for one in between}, between)
        values[name] = [*(earlier if isinstance(earlier, list) else [earlier]), *folded, value]
    return values

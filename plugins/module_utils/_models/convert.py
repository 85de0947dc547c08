"""Turn a repository of safetensors into one GGUF file, with llama.cpp's own converter."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import remove_tree, require_space
from .._core.jobs import Report
from .._core.process import account, require, run
from .._host.system import clean_environment
from .._model.model import ModelFile
from .download import Download, fetch
from .gguf import require_whole
from .hub import Hub

WORK_FOLDER = ".converting"
_TIMEOUT = 6 * 3600
# Weights, configuration and tokenizer. Pickles and Python files stay out, since loading them runs code.
_NEEDED = re.compile(r"(?!consolidated)[^/]+\.(safetensors|json|txt|model|jinja|tiktoken)|1_Pooling/config\.json")
_SIZE_AGAINST_16_BIT = {"f32": 2.0, "f16": 1.0, "bf16": 1.0, "q8_0": 0.6}


def originals_of(model: ModelFile, hub: Hub, folder: Path) -> list[Download]:
    listed = hub.files(model.origin, model.revision, folder)
    downloads = [download for name, download in listed.items() if _NEEDED.fullmatch(name)]
    if not any(download.path.suffix == ".safetensors" for download in downloads):
        raise FleetError(f"{model.origin} holds no .safetensors to convert. Name a GGUF in it with 'file'.")
    return downloads


@dataclass(frozen=True)
class Converter:
    python: str
    script: str  # empty while the build that holds it is still to come
    user: str

    def fetch_originals(self, model: ModelFile, hub: Hub, report: Report) -> Path:
        # The converter names the model after its folder.
        originals = Path(model.path).with_name(WORK_FOLDER) / model.origin.split("/")[1]
        downloads = originals_of(model, hub, originals)
        pending = [d for d in downloads if not d.path.exists() or d.digest_of(d.path) != d.digest]
        result_size = sum(download.size or 0 for download in downloads) * _SIZE_AGAINST_16_BIT[model.convert]
        require_space(originals, int(result_size) + sum((d.size or 0) - d.received for d in pending), "The conversion")
        for download in pending:
            fetch(download, hub.token, report)
        return originals

    def convert(self, model: ModelFile, hub: Hub, report: Report) -> None:
        if not Path(self.script).is_file():
            raise FleetError(f"The converter {self.script} is missing. Build with the llama_cpp role first.")
        target, originals = Path(model.path), self.fetch_originals(model, hub, report)
        work = originals.parent
        output = work / ".output"
        report(f"converting {model.origin} to {model.convert}")
        remove_tree(output)
        output.mkdir()
        shutil.chown(output, account(self.user).pw_uid)
        words = [self.python, self.script, str(originals), "--outtype", model.convert]
        words += ["--outfile", str(output / target.name), *(["--mmproj"] if model.projector else [])]
        environment = {**clean_environment(), "HOME": str(output), "HF_HUB_OFFLINE": "1", "TQDM_DISABLE": "1"}
        require(run(words, _TIMEOUT, environment=environment, user=self.user), f"Converting {model.origin}")
        result = output / target.name
        require_whole(result)
        os.chown(result, os.geteuid(), os.getegid(), follow_symlinks=False)
        result.replace(target)
        remove_tree(work)

"""Opening a Hugging Face sequence classifier, by its name on the hub or from a folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kerasplaus.errors import KerasplausError, listed, quoted


@dataclass(frozen=True)
class Checkpoint:
    name: str
    model: Any
    tokenizer: Any
    revision: str | None  # the hub's commit
    weights_sha256: str | None  # of a folder, which has no revision


def import_transformers(needed_by: str) -> Any:
    try:
        import torch  # noqa: F401  transformers imports without it, and then has no models
        import transformers
    except ImportError as error:
        raise KerasplausError(
            f'{needed_by} needs the transformers extra. In the project\'s folder, run: pip install ".[transformers]"'
        ) from error
    return transformers


def open_checkpoint(source: str) -> Checkpoint:
    """No code of the repository is ever run."""
    transformers = import_transformers(f"hf:{source}")
    import torch

    folder = Path(source).expanduser()
    is_folder = bool(source) and folder.is_dir()
    if not is_folder and (not source or source.startswith((".", "/", "~")) or source.count("/") > 1):
        raise KerasplausError(
            f"hf:{source}: no such folder. Give a folder, or a name on the hub such as hf:OWNER/NAME."
        )
    place, options = str(folder) if is_folder else source, {"trust_remote_code": False}
    try:
        revision = None if is_folder else Path(transformers.utils.cached_file(source, "config.json") or "").parent.name
        model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            place,
            revision=revision,
            attn_implementation="eager",
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, revision=revision, **options)
    except Exception as error:  # the hub, safetensors and tokenizers each have exceptions of their own
        cause = "it needs its own code, which is never run" if "custom code" in str(error) else quoted(error, width=160)
        raise KerasplausError(f"hf:{source}: cannot load it ({cause}). Check the name, and the network.") from error

    if missing := sorted(loading["missing_keys"]):
        raise KerasplausError(f"hf:{source}: it has no trained {listed(missing, most=2)}. Use a fine-tuned classifier.")
    if model.config.num_labels < 2 or model.config.problem_type in ("regression", "multi_label_classification"):
        raise KerasplausError(f"hf:{source}: it does not choose one label among several. Use `kerasplaus.wrap`.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise KerasplausError(f"hf:{source}: it has no tokeniser. Save that in the folder too.")
    if model.config.pad_token_id is None:
        model.config.pad_token_id = -1  # a decoder takes no batch without one, though ours have no padding
    digest = _hash(model) if is_folder else None
    model.eval().requires_grad_(False).to("cuda" if torch.cuda.is_available() else "cpu")
    return Checkpoint(folder.resolve().name if is_folder else source, model, tokenizer, revision, digest)


def _hash(model: Any) -> str:
    digest = hashlib.sha256()
    for weight in model.parameters():
        digest.update(weight.detach().contiguous().numpy())
    return digest.hexdigest()

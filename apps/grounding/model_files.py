"""Finding the embedding model: in the operator's folder, in the local cache, or by one download."""

import logging
import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from apps.base.errors import Refused

if TYPE_CHECKING:
    from apps.grounding.ranking.encoder import Encoder

log = logging.getLogger(__name__)

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")

_loading = threading.Lock()


def encoder() -> Encoder:
    with _loading:
        return _load(settings.MODEL_DIR)


@cache
def _load(folder: str) -> Encoder:
    from apps.grounding.ranking.encoder import Encoder

    paths = [_in_folder(Path(folder), name) if folder else _fetched(name) for name in FILES]
    try:
        return Encoder(*paths)
    except Exception as error:  # Neither library has a base class for its errors.
        raise Refused(f"The embedding model in {paths[1].parent} can't be loaded: {error}") from None


def _in_folder(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / Path(name).name):
        if path.is_file():
            return path
    raise Refused(f"INTERLOCK_MODEL_DIR is {folder}, which lacks {name} of the embedding model {MODEL}.")


def _fetched(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(MODEL, name), str):
        return Path(cached)
    # The library draws its progress bar only on a terminal.
    log.warning("Downloading %s of the embedding model %s. This happens once.", name, MODEL)
    try:
        return Path(hf_hub_download(MODEL, name))
    except Exception as error:
        raise Refused(
            f"The embedding model {MODEL} isn't on this machine, and downloading it failed ({type(error).__name__}). "
            f"Allow access to huggingface.co once, or put {' and '.join(FILES)} in a folder and name it in "
            "INTERLOCK_MODEL_DIR."
        ) from None

"""Loading and validation of trained models: `.npz` arrays and one TensorFlow Lite file, never pickles."""

import io
import shlex
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import DTypeLike, NDArray

from highlightd.errors import HighlightdError

BUNDLED_MODELS_DIRECTORY = Path(__file__).parent
MAX_FILE_BYTES = 20_000_000


def check_array(array: NDArray[Any], dtype: DTypeLike, *shape: int) -> None:
    """Raise ValueError unless `array` is finite and C-contiguous, with this `dtype` and `shape`.

    Kernels do not check their arguments, so every array of a model must pass through here.
    """
    if array.dtype != dtype or array.shape != shape:
        raise ValueError(
            f"expected {np.dtype(dtype)} of shape {shape}, found {array.dtype} of shape {array.shape}"
        )
    if not array.flags.c_contiguous:
        raise ValueError(f"the array of shape {shape} has strides {array.strides}; expected C-contiguous")
    if not (is_finite := np.isfinite(array)).all():
        raise ValueError(
            f"the array of shape {shape} contains {array[~is_finite][0]}; expected finite values"
        )


@dataclass(frozen=True, eq=False)
class ModelWeights:
    """A model whose fields are the arrays of one file. Subclasses validate them in `__post_init__`."""

    file_name: ClassVar[str]
    file_keys: ClassVar[dict[str, str]] = {}
    """The `.npz` key of each field that is not stored under its own name. Keys are a persisted format."""

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Build the model from the content of its file."""
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls(**{name: arrays[key] for name, key in cls._get_keys_by_field().items()})

    def serialize(self) -> bytes:
        """Return the content of the model's file."""
        buffer = io.BytesIO()
        arrays = {key: getattr(self, name) for name, key in self._get_keys_by_field().items()}
        np.savez_compressed(buffer, **arrays)
        return buffer.getvalue()

    @classmethod
    def _get_keys_by_field(cls) -> dict[str, str]:
        return {field.name: cls.file_keys.get(field.name, field.name) for field in fields(cls)}


class Models:
    """A set of model files in memory, each parsed on first use. `origin` names the set in error messages."""

    def __init__(self, files: dict[str, bytes], origin: str = "the models") -> None:
        self.files, self.origin = files, origin
        self.fingerprint = zlib.crc32(b"".join(files[name] for name in sorted(files)))
        self._parsed_models: dict[str, Any] = {}

    def get[Model: ModelWeights](self, model_class: type[Model]) -> Model:
        """Return the instance of `model_class`. Raise HighlightdError if its file is missing or invalid."""
        name = model_class.file_name
        if name not in self._parsed_models:
            if name not in self.files:
                raise HighlightdError(
                    f"{self.origin}: {name} is missing, so these models are incomplete or from an earlier release;"
                    f" rebuild them with `highlightd train MANIFEST --out {shlex.quote(self.origin)}`"
                )
            try:
                self._parsed_models[name] = model_class.parse(self.files[name])
            except (ValueError, KeyError, TypeError, IndexError, EOFError, BadZipFile, zlib.error) as error:
                raise HighlightdError(
                    f"{self.origin}: {name} is damaged or of another version: {error}"
                ) from error
        model: Model = self._parsed_models[name]
        return model

    def with_weights(self, *models: ModelWeights) -> Models:
        """Return a copy in which `models` are added or replace the files of the same name."""
        return Models(self.files | {model.file_name: model.serialize() for model in models}, self.origin)


def load_models(directory: Path | None = None) -> Models:
    """Read the model files in `directory`, by default the bundled ones."""
    directory = directory or BUNDLED_MODELS_DIRECTORY
    paths = [*directory.glob("*.npz"), *directory.glob("*.tflite")]
    if not paths:
        raise HighlightdError(
            f"{directory}: no model files (*.npz, *.tflite) found; `highlightd train` writes them"
        )
    for path in paths:
        if (size_bytes := path.stat().st_size) > MAX_FILE_BYTES:
            raise HighlightdError(
                f"{path}: {size_bytes} bytes is larger than the {MAX_FILE_BYTES // 10**6} MB allowed for a model"
            )
    return Models({path.name: path.read_bytes() for path in paths}, str(directory))

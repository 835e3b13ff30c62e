import io
import pickle

import numpy as np
import pytest

from highlightd.detect.cues.hits import HitWeights
from highlightd.detect.cues.networks import SoundModel
from highlightd.detect.cues.umpire_grammar import UmpireWeights
from highlightd.detect.detector import warm_up_detectors
from highlightd.detect.methods.fused import FusionWeights
from highlightd.detect.methods.rui import RuiWeights
from highlightd.detect.methods.xiong_classifier import XiongWeights
from highlightd.errors import HighlightdError
from highlightd.models import Models, load_models


def test_bundled_sound_model_is_small_and_integer_only(models):
    assert len(models.files[SoundModel.file_name]) <= 100_000
    tensors = models.get(SoundModel).interpreter.get_tensor_details()
    dtypes = {tensor["dtype"] for tensor in tensors if tensor["name"].startswith("tensor")}
    assert dtypes == {np.int8, np.int32}


@pytest.mark.parametrize("model_class", [FusionWeights, HitWeights, RuiWeights, UmpireWeights, XiongWeights])
def test_serialized_weights_have_the_keys_and_values_of_the_bundled_file(models, model_class):
    expected = np.load(io.BytesIO(models.files[model_class.file_name]))
    actual = np.load(io.BytesIO(models.get(model_class).serialize()))
    np.testing.assert_equal(dict(actual), dict(expected))


@pytest.mark.parametrize("file_name", load_models().files)
@pytest.mark.parametrize(
    "corrupt_content",
    [lambda content: content[:200], lambda _: b"", lambda _: pickle.dumps({})],
    ids=["truncated", "empty", "pickle"],
)
def test_error_names_the_damaged_file(models, file_name, corrupt_content):
    with pytest.raises(HighlightdError, match=f"{file_name} is damaged"):
        warm_up_detectors(Models(models.files | {file_name: corrupt_content(models.files[file_name])}))


def test_weights_of_the_wrong_shape_are_rejected(models):
    buffer = io.BytesIO()
    np.savez(buffer, **vars(models.get(HitWeights)) | {"hidden": np.zeros((3, 3), np.float32)})
    with pytest.raises(HighlightdError, match="expected float32 of shape"):
        Models({HitWeights.file_name: buffer.getvalue()}).get(HitWeights)


def test_directory_without_models_is_rejected(tmp_path):
    with pytest.raises(HighlightdError, match="no model files"):
        load_models(tmp_path)

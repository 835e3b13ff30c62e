from dataclasses import fields, replace

import pytest

from highlightd.detect.methods.xiong_classifier import XiongWeights


@pytest.mark.parametrize("name", [field.name for field in fields(XiongWeights)])
def test_weights_of_the_wrong_shape_are_rejected(models, name):
    weights = models.get(XiongWeights)
    with pytest.raises(ValueError, match="shape"):
        replace(weights, **{name: getattr(weights, name)[..., 1:].copy()})

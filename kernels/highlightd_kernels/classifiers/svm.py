"""A radial-basis support vector machine with Platt's sigmoid, in saturating integer arithmetic."""

from highlightd_kernels.classifiers.fixed_point import compute_exp_negative_q30, compute_sigmoid, saturate
from highlightd_kernels.layout import FRACTION_BITS, SVM_FEATURE_BITS, SVM_FEATURES
from highlightd_kernels.registry import Floats, Integers, entry_point

INT16_MAX, INT32_MAX = 2**15 - 1, 2**31 - 1


@entry_point("void(f4[::1], f4[::1], f4[::1], i2[::1])")
def quantize_svm_features(values: Floats, means: Floats, scales: Floats, features: Integers) -> None:
    """Compute `(values - means) * scales` in fixed point, saturating at the int16 range.

    Args:
        values, means: float32 (SVM_FEATURES,). In each feature's own unit.
        scales: float32 (SVM_FEATURES,). In the reciprocal of that unit.
        features: int16 (SVM_FEATURES,). Output, with SVM_FEATURE_BITS fractional bits.
    """
    for index in range(len(features)):
        features[index] = round(
            saturate((values[index] - means[index]) * scales[index] * (1 << SVM_FEATURE_BITS), INT16_MAX)
        )


@entry_point("i8(i2[::1], i2[:,::1], i4[::1], i8)")
def compute_svm_probability(
    features: Integers, support_vectors: Integers, weights: Integers, bias: int
) -> int:
    """Return `sigmoid(bias + sum(weight * exp(-|features - vector|^2)))`, from 0 to ONE.

    The RBF width is folded into the feature scales, and Platt's A and B into `weights` and `bias`.

    Args:
        features: int16 (SVM_FEATURES,). From `quantize_svm_features`.
        support_vectors: int16 (vectors, SVM_FEATURES). SVM_FEATURE_BITS fractional bits.
        weights: int32 (vectors,). FRACTION_BITS fractional bits, like `bias`.
    """
    total = 0
    for row in range(len(support_vectors)):
        distance = 0
        for column in range(SVM_FEATURES):
            difference = features[column] - support_vectors[row, column]
            distance += difference * difference
        similarity = compute_exp_negative_q30(distance >> (2 * SVM_FEATURE_BITS - FRACTION_BITS))
        total += weights[row] * similarity >> 30
    return compute_sigmoid(saturate(total + bias, INT32_MAX))

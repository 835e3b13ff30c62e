"""Retry delays and limits, with a fake clock."""

import math
from types import SimpleNamespace

import pytest

from highlightd.service.worker.retry_policy import FailureKind, RetryPolicy, compute_retry_delay_s

RECORDING_ID = 7


@pytest.fixture
def clock():
    return SimpleNamespace(now_s=1000.0)


@pytest.fixture
def policy(clock):
    return RetryPolicy(lambda: clock.now_s)


@pytest.mark.parametrize(
    ("kind", "is_live"), [(FailureKind.ERROR, False), (FailureKind.CRASH, False), (FailureKind.CRASH, True)]
)
def test_delays_increase_and_end_after_four_retries(kind, is_live):
    delays_s = [compute_retry_delay_s(count, kind, is_live=is_live) for count in range(1, 7)]
    assert delays_s == [0.5, 5, 60, 900, math.inf, math.inf]


def test_error_in_a_live_recording_is_retried_indefinitely():
    counts = (1, 2, 9, 10, 1000)
    delays_s = [compute_retry_delay_s(count, FailureKind.ERROR, is_live=True) for count in counts]
    assert delays_s == [0.5, 5, 5, 60, 60]


def test_attempt_is_blocked_until_the_delay_has_elapsed(policy, clock):
    assert policy.record_failure(RECORDING_ID, 1, FailureKind.ERROR, is_live=False) == 2
    clock.now_s += 4.5
    assert not policy.is_attempt_allowed(RECORDING_ID, 2, is_live=False)
    assert policy.is_attempt_allowed(RECORDING_ID + 1, 2, is_live=False)
    clock.now_s += 0.5
    assert policy.is_attempt_allowed(RECORDING_ID, 2, is_live=False)


@pytest.mark.parametrize("is_live", [False, True])
def test_hang_is_retried_once_after_a_minute(policy, clock, is_live):
    failure_count = policy.record_failure(RECORDING_ID, 0, FailureKind.HANG, is_live=is_live)
    clock.now_s += 59
    assert not policy.is_attempt_allowed(RECORDING_ID, failure_count, is_live=is_live)
    clock.now_s += 1
    assert policy.is_attempt_allowed(RECORDING_ID, failure_count, is_live=is_live)
    failure_count = policy.record_failure(RECORDING_ID, failure_count, FailureKind.HANG, is_live=is_live)
    clock.now_s += 1e9
    assert not policy.is_attempt_allowed(RECORDING_ID, failure_count, is_live=is_live)


def test_reset_failure_count_cancels_the_delay(policy):
    policy.record_failure(RECORDING_ID, 4, FailureKind.CRASH, is_live=False)
    assert policy.is_attempt_allowed(RECORDING_ID, 0, is_live=False)


def test_persisted_failure_count_limits_only_finished_recordings(policy):
    assert policy.is_attempt_allowed(RECORDING_ID, 4, is_live=False)
    assert not policy.is_attempt_allowed(RECORDING_ID, 5, is_live=False)
    assert policy.is_attempt_allowed(RECORDING_ID, 5, is_live=True)


@pytest.mark.parametrize(("elapsed_s", "expected"), [(54, False), (56, True), (64, True), (66, False)])
def test_retry_is_imminent_within_five_seconds_of_its_time(policy, clock, elapsed_s, expected):
    policy.record_failure(RECORDING_ID, 2, FailureKind.ERROR, is_live=False)
    clock.now_s += elapsed_s
    assert policy.has_imminent_retry() is expected


def test_success_clears_the_retry(policy):
    policy.record_failure(RECORDING_ID, 0, FailureKind.ERROR, is_live=False)
    policy.record_success(RECORDING_ID)
    assert not policy.has_imminent_retry()

"""Deduplication and limiting of recurring warnings."""

from highlightd.once_logger import MAX_WARNING_COUNT, OnceLogger


def test_each_key_is_logged_once_up_to_the_limit(caplog):
    logger = OnceLogger("read errors")
    for index in range(2 * MAX_WARNING_COUNT):
        logger.log_warning(index, "error %d", index)
        logger.log_warning(index, "repeated error")
    *warnings, notice = caplog.messages
    assert warnings == [f"error {index}" for index in range(MAX_WARNING_COUNT)]
    assert "read errors; further ones are suppressed" in notice

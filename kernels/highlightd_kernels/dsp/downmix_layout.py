"""Indices of the state that `add_channel` keeps for each channel. Does not import numba."""

(
    PHASE,  # the number of samples of the current window that have been processed
    ENERGY,  # of the mix, over those samples
    CHANNEL_ENERGY,
    CROSS_ENERGY,
    EVIDENCE,  # rises with each window that cancels, and falls with each other window
    HOLD,  # the number of windows for which the channel remains replaced
    BLEND_START,  # 0 adds the channel and 1 replaces it, at the start of the current window
    BLEND_END,
    STATE_SLOTS,
) = range(9)

WINDOWS_PER_S = 50

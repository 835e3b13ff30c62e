"""The tennis event grammar: a bigram of events with durations (Huang and Cox, equations 1 to 3)."""

import math

from highlightd_kernels.classifiers.gaussian_layout import AGES, CALL_MEMORY_STEPS, EVENTS, UMPIRE
from highlightd_kernels.layout import LANES
from highlightd_kernels.registry import Floats, entry_point, kernel
from highlightd_kernels.simd import load, multiply_add, splat, store

TOTAL_LANE = CALL_MEMORY_STEPS
MIN_PROBABILITY = 1e-12  # keeps every state reachable, and avoids slow subnormal floats
MAX_LOG_LIKELIHOOD = 15.0


@kernel
def _apply_transitions(transitions: Floats, paths: Floats, entering: Floats) -> None:
    """Propagate `paths` by one step: each state either enters an event at age 0 or increments its age.

    Args:
        transitions, paths: As in `advance_grammar`.
        entering: float32 (EVENTS, LANES). Scratch: the probability of entering each event.
    """
    entering[:] = 0
    for event in range(EVENTS):
        for next_event in range(EVENTS):
            total = load(entering, next_event * LANES)
            for age in range(AGES):
                total = multiply_add(
                    load(paths, (event * AGES + age) * LANES),
                    splat(transitions[event, next_event, age]),
                    total,
                )
            store(entering, next_event * LANES, total)
    for event in range(EVENTS):
        first, oldest = event * AGES * LANES, (event * AGES + AGES - 1) * LANES
        saturated_age = load(paths, oldest) * splat(transitions[event, EVENTS, AGES - 1])
        for age in range(AGES - 2, -1, -1):
            store(
                paths,
                first + (age + 1) * LANES,
                load(paths, first + age * LANES) * splat(transitions[event, EVENTS, age]),
            )
        store(paths, oldest, load(paths, oldest) + saturated_age)
        store(paths, first, load(entering, event * LANES))


@entry_point("void(f4[::1], f4[:,::1], f8, f4[:,:,::1], i8, f4[:,:,::1], f4[:,::1], f4[::1])")
def advance_grammar(
    cues: Floats,
    emission_weights: Floats,
    umpire_log_likelihood: float,
    transitions: Floats,
    step_index: int,
    paths: Floats,
    scratch: Floats,
    posteriors: Floats,
) -> None:
    """Run one step of the forward recursion over (event, age), with fixed-lag smoothing of umpire calls.

    Args:
        cues: float32 (cues,).
        emission_weights: float32 (EVENTS, cues). `emission_weights @ cues` is each event's log-likelihood in nats.
        umpire_log_likelihood: Nats added to the log-likelihood of UMPIRE.
        transitions: float32 (EVENTS, EVENTS + 1, AGES). `[event, next_event, age]` is a transition probability;
            `next_event == EVENTS` is the probability that the event continues.
        paths: float32 (EVENTS, AGES, LANES). State, updated in place. TOTAL_LANE holds a state's probability, and
            each other lane the joint probability of the state and a call in one recent step.
        scratch: float32 (EVENTS, LANES).
        posteriors: float32 (EVENTS + CALL_MEMORY_STEPS,). Output: the probability of each event in this step, then
            of a call 0, 1, ... steps ago.
    """
    _apply_transitions(transitions, paths, scratch)
    newest_lane, total = step_index % CALL_MEMORY_STEPS, 0.0
    for event in range(EVENTS):
        log_likelihood, mass = umpire_log_likelihood if event == UMPIRE else 0.0, 0.0
        for cue in range(len(cues)):
            log_likelihood += emission_weights[event, cue] * cues[cue]
        for age in range(AGES):
            mass += paths[event, age, TOTAL_LANE]
            paths[event, age, newest_lane] = (
                paths[event, age, TOTAL_LANE] if event == UMPIRE else MIN_PROBABILITY
            )
        scratch[event, 0] = math.exp(max(-MAX_LOG_LIKELIHOOD, min(log_likelihood, MAX_LOG_LIKELIHOOD)))
        posteriors[event] = scratch[event, 0] * mass
        total += posteriors[event]
    sums = splat(0.0)
    for event in range(EVENTS):
        posteriors[event] /= total
        scale = splat(scratch[event, 0] / total)
        for offset in range(event * AGES * LANES, (event + 1) * AGES * LANES, LANES):
            state = multiply_add(load(paths, offset), scale, splat(MIN_PROBABILITY))
            store(paths, offset, state)
            sums = sums + state
    store(scratch, 0, sums)
    for lag in range(CALL_MEMORY_STEPS):
        posteriors[EVENTS + lag] = scratch[0, (step_index - lag) % CALL_MEMORY_STEPS]

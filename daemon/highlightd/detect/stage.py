"""The interface of every detector stage, and the serialisation of stage state."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np


class Stateful:
    """An object whose mutable state can be stored in a checkpoint."""

    __slots__ = ()

    state_fields: ClassVar[tuple[str, ...]] = ()
    """The mutable attributes: `Stateful` objects, arrays of fixed shape, or values that msgpack can encode."""

    def get_state(self) -> dict[str, Any]:
        """Return the state as plain data. It may share lists with this object, so encode it immediately."""
        state = {}
        for name in self.state_fields:
            value = getattr(self, name)
            if isinstance(value, Stateful):
                value = value.get_state()
            elif isinstance(value, np.ndarray):
                value = value.tobytes()
            state[name] = value
        return state

    def restore_state(self, state: dict[str, Any]) -> None:
        """Load a result of `get_state`. Arrays are overwritten in place, so views of them stay valid."""
        for name in self.state_fields:
            current, stored = getattr(self, name), state[name]
            if isinstance(current, Stateful):
                current.restore_state(stored)
            elif isinstance(current, np.ndarray):
                current[...] = np.frombuffer(stored, current.dtype).reshape(current.shape)
            else:
                setattr(self, name, stored)


class Stage[Input, Output](Stateful, ABC):
    """One processing stage. It allocates its buffers on construction and keeps bounded state.

    A stage that delays output also has a `flush` method, which returns that output at the end of the stream.
    Treat inputs and outputs as read-only. Their dataclasses are not frozen only because they are created on
    every step, and a frozen one takes four times as long to create.
    """

    @abstractmethod
    def process_step(self, step_input: Input, /) -> Output:
        """Process the next input in stream order and return the output."""

"""The solvers, which run the training loop that a solver prototxt describes."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn, SupportsIndex

from . import _native, _rescue, proto
from ._callbacks import AllReduceCallback
from ._pass_lock import PassLock
from ._types import FilePath, as_integer, as_path
from .net import Net


class SolverParameter:
    """The fields of a solver's prototxt. They cannot be changed, since the solver would not notice."""

    def __init__(self, serialized: bytes) -> None:
        vars(self)["_message"] = proto.caffe_pb2.SolverParameter.FromString(serialized)

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        return getattr(object.__getattribute__(self, "_message"), name)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a solver's {name} cannot be changed; build a new solver, and restore a snapshot")

    def __str__(self) -> str:
        return str(self._message)


class Solver:
    """A solver of the type that the prototxt names. It runs on the current device, and ignores `solver_mode`."""

    _type: ClassVar[str | None] = None  # A subclass sets this to override the prototxt's `type`.

    net: Net
    test_nets: list[Net]  # The test nets share the training net's parameters.

    def __init__(self, solver_file: FilePath, *, precision: str | None = None, overwrite: bool = False) -> None:
        """`precision` overrides the prototxt's field of that name. It is "fp32", "tf32", "bf16" or "fp16".

        An earlier run's snapshots of the same prefix move to a folder of their own, unless `overwrite` is true.
        """
        self.__native = _native.Solver(as_path(solver_file), self._type, precision, bool(overwrite))
        self.__lock = PassLock()
        self.__is_training = False
        self.__callbacks: list[Callable[[], object]] = []
        self.net, *self.test_nets = (Net._of_native(net, self.__lock) for net in self.__native.nets())
        # The nets own the Python layers, so they have to stay alive even if a script reassigns `net` or `test_nets`.
        self.__nets = (self.net, *self.test_nets)

    @property
    def iter(self) -> int:
        """The number of iterations done so far."""
        return self.__native.iter()

    @property
    def lr(self) -> float:
        """The learning rate of the last update, or 0 before the first."""
        with self.__lock:
            return self.__native.learning_rate()

    @functools.cached_property
    def param(self) -> SolverParameter:
        return SolverParameter(self.__native.param())

    def step(self, iterations: SupportsIndex) -> None:
        """Runs iterations, with the tests, log lines and snapshots that fall due."""
        with self.__training():
            self.__native.step(as_integer("the number of iterations", iterations, bits=48))

    def solve(self, resume_file: FilePath | None = None) -> None:
        """Steps up to `max_iter`. An error or a signal takes a snapshot before its exception is raised."""
        with self.__training():
            if resume_file is not None:
                self.restore(resume_file)
            self.__native.solve()

    @contextlib.contextmanager
    def __training(self) -> Iterator[None]:
        _rescue.protect(self.__save_between_steps)
        with self.__lock:
            was_training, self.__is_training = self.__is_training, True
            try:
                yield
            except (KeyboardInterrupt, SystemExit):  # The signal may have come after the solver last looked.
                self.__native.save_progress()
                raise
            finally:
                self.__is_training = was_training

    def __save_between_steps(self) -> None:
        if not self.__is_training:
            with self.__lock:
                self.__native.save_progress()

    def apply_update(self) -> None:
        """Updates the weights from the parameters' diffs as they stand, and counts an iteration."""
        with self.__training():
            self.__native.apply_update()

    def snapshot(self) -> str:
        """Writes the weights and the solver's state. Returns the path of the state file, for `restore`."""
        with self.__lock:
            return str(self.__native.snapshot())

    def restore(self, state_file: FilePath) -> None:
        with self.__lock:
            self.__native.restore(as_path(state_file))

    def resume(self) -> bool:
        """Restores the newest complete snapshot of this solver's prefix. Returns whether there was one."""
        with self.__lock:
            return self.__native.resume()

    def share_weights(self, net: Net) -> None:
        """Makes `net` use the training net's parameters."""
        net.share_with(self.net)

    def add_callback(
        self,
        on_start: Callable[[], object] | AllReduceCallback | None = None,
        on_gradients_ready: Callable[[], object] | None = None,
    ) -> None:
        """Calls `on_start` at the start of each iteration, and `on_gradients_ready` just before its update."""
        if isinstance(on_start, AllReduceCallback):
            on_start = None
        given = [(on_start, True), (on_gradients_ready, False)]
        owned = [(functools.partial(callback), at_start) for callback, at_start in given if callback is not None]
        with self.__lock:
            for callback, at_start in owned:
                self.__callbacks.append(callback)
                # Callbacks tend to refer to their solver, and the garbage collector cannot see into native code.
                self.__native.add_callback(weakref.proxy(callback), at_start)

    def _broadcast_weights(self) -> None:
        with self.__lock:
            self.__native.broadcast_weights()


class SGDSolver(Solver):
    _type = "SGD"


class NesterovSolver(Solver):
    _type = "Nesterov"


class AdaGradSolver(Solver):
    _type = "AdaGrad"


class RMSPropSolver(Solver):
    _type = "RMSProp"


class AdaDeltaSolver(Solver):
    _type = "AdaDelta"


class AdamSolver(Solver):
    _type = "Adam"


class AdamWSolver(Solver):
    _type = "AdamW"


_CLASSES = {kind._type: kind for kind in Solver.__subclasses__()}


def get_solver(solver_file: FilePath, *, precision: str | None = None, overwrite: bool = False) -> Solver:
    """Returns a solver of the type that the prototxt names."""
    kind = _CLASSES.get(_native.solver_type(as_path(solver_file)), Solver)
    return kind(solver_file, precision=precision, overwrite=overwrite)

"""Training in several processes, each with a GPU or some cores of its own."""

from typing import SupportsIndex

from . import _native
from ._callbacks import AllReduceCallback
from ._types import as_integer
from .solver import Solver


def solver_rank() -> int:
    """Returns this process's rank: its number, from 0, among the processes that train together."""
    return _native.ranks()[0]


def solver_count() -> int:
    """Returns the number of processes that train together."""
    return _native.ranks()[1]


def set_solver_rank(rank: SupportsIndex) -> None:
    """Solvers built from now on take this rank's share of the data. Only rank 0 logs and writes snapshots."""
    _native.set_ranks(_at_least(0, "the solver's rank", rank), solver_count())


def set_solver_count(count: SupportsIndex) -> None:
    """Solvers built from now on divide the data into this many shares."""
    _native.set_ranks(solver_rank(), _at_least(1, "the count of solvers", count))


def _at_least(minimum: int, what: str, value: SupportsIndex) -> int:
    number = as_integer(what, value, bits=32)
    if number < minimum:
        raise ValueError(f"{what} is {number}; use {minimum} or more")
    return number


def set_multiprocess(enabled: bool) -> None:
    """Does nothing, because every rank is a process already. It exists for scripts that were written for Caffe."""


def has_nccl() -> bool:
    """Returns whether this build supports NCCL and the NCCL library can be loaded."""
    return _native.has_nccl()


def init_mpi() -> int:
    """Joins the other processes of an mpirun or srun, so that their solvers train together.

    Sets `solver_rank` and `solver_count`, and returns the rank among this machine's processes, for `set_device`. In a
    process that MPI did not start, it does nothing and returns 0.
    """
    return _native.join_through_mpi()


class NCCL(AllReduceCallback):
    """Joins the other processes that were given this `uid`, as `solver_rank` of `solver_count`, on the current GPU.

    From then on, the solvers of all those processes train together. After `init_mpi` they already do, and no uid is
    needed. `solver.add_callback` and `net.after_backward` accept this object as in Caffe, but it has no effect there.
    """

    def __init__(self, solver: Solver, uid: bytes | None = None) -> None:
        if uid is not None and not isinstance(uid, bytes):
            raise TypeError(f"the uid is a {type(uid).__name__}; give the bytes of caffe.NCCL.new_uid()")
        self.__broadcast = solver._broadcast_weights
        if _native.in_job() or (solver_count() == 1 and (uid is None or _native.current_gpu() is None)):
            return
        if uid is None:
            raise ValueError("no uid is given; give every rank the same caffe.NCCL.new_uid(), or call caffe.init_mpi()")
        _native.join_through_nccl(uid)

    @staticmethod
    def new_uid() -> bytes:
        """Returns the ID by which the ranks find each other.

        The process that calls this has to keep running until all ranks have joined. It may be their parent.
        """
        return _native.new_nccl_id()

    def bcast(self) -> None:
        """Gives every rank the weights of rank 0. A solver's first step does so too."""
        self.__broadcast()

"""Re-exports the package under the name of the module that defines `Net` in Caffe, from which some scripts import."""

from . import *  # noqa: F403

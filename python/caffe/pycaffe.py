"""The name of the module that has `Net` in Caffe, under which some scripts look for it."""

from . import *  # noqa: F403

"""The name of Caffe's compiled module, under which some scripts look for its classes."""

from . import *  # noqa: F403
from .layer import BlobVec as BlobVec

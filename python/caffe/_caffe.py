"""Re-exports the package under the name of Caffe's compiled module, from which some scripts import."""

from . import *  # noqa: F403
from .layer import BlobVec as BlobVec

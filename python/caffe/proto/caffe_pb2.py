"""The messages of caffe.proto.

They are built from the library's own copy of the schema. Code from protoc would tie the package to a range of versions
of protobuf, and this works with all from 3.20 on.
"""

from typing import TYPE_CHECKING, Any

from google.protobuf import descriptor_pool
from google.protobuf.internal import builder

from .. import _native

# A pool of its own, since other packages bring their own versions of caffe.proto.
DESCRIPTOR = descriptor_pool.DescriptorPool().AddSerializedFile(_native.schema())
builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())

if TYPE_CHECKING:  # For a checkout, which lacks the stubs that the build generates.
    BlobProto: Any
    BlobProtoVector: Any
    Datum: Any
    LayerParameter: Any
    NetParameter: Any
    SolverParameter: Any

    def __getattr__(name: str) -> Any: ...  # noqa: ANN401

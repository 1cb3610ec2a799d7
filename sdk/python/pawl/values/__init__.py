"""JSON text to Python and back, by type hints. docs/values.md specifies the forms.

`what` names the value in errors, as in "the input of Charge".
"""

from .reading import decode, decode_error, decode_listing
from .signature import Signature
from .writing import encode, encode_error

__all__ = ["Signature", "decode", "decode_error", "decode_listing", "encode", "encode_error"]

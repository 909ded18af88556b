"""Media types, `assume`, character encodings and content decoding."""

from warcsieve.media.assume import Assumptions
from warcsieve.media.charsets import (
    declared_encoding,
    decode_text,
    encoding_named,
    page_encoding,
    to_bytes,
    to_text,
    to_text_pieces,
)
from warcsieve.media.decoding import DecodeError, decode_chunks, first_bytes
from warcsieve.media.sniffing import SNIFF_BYTES, real_type
from warcsieve.media.types import (
    canonical_type,
    charset_of,
    extension_of,
    extensions_for,
    is_compressed,
    is_page,
    is_xml,
    media_type,
    type_for_extension,
)

__all__ = [
    "SNIFF_BYTES",
    "Assumptions",
    "DecodeError",
    "canonical_type",
    "charset_of",
    "declared_encoding",
    "decode_chunks",
    "decode_text",
    "encoding_named",
    "extension_of",
    "extensions_for",
    "first_bytes",
    "is_compressed",
    "is_page",
    "is_xml",
    "media_type",
    "page_encoding",
    "real_type",
    "to_bytes",
    "to_text",
    "to_text_pieces",
    "type_for_extension",
]

"""Pillow's JPEG codec. Pillow itself still reads the headers, and prepares the metadata."""

import struct
from typing import Any

from PIL import Image, ImageFile, JpegImagePlugin

from .codecs import convert

_DEFAULT_QUALITY = 75
_START_OF_IMAGE = 2
"""The length of the marker that a file begins with. The JFIF segment comes next."""


class _Decoder(ImageFile.PyDecoder):  # type: ignore[misc]
    _pulls_fd = True

    def decode(self, buffer: bytes) -> tuple[int, int]:
        self.set_as_raw(convert("from_jpeg", self.fd.read()), self.mode)
        return -1, 0


class _Encoder(ImageFile.PyEncoder):  # type: ignore[misc]
    _pushes_fd = True

    def encode(self, size: int) -> tuple[int, int, bytes]:
        _, quality, progressive, _, optimize, _, _, dpi, subsampling, _, _, _, comment, extra, exif = (
            self.args
        )
        image = Image.Image()._new(self.im)
        if image.mode in ("1", "RGBX"):
            image = image.convert("L" if image.mode == "1" else "RGB")
        jpeg = convert(
            "to_jpeg",
            image.tobytes(),
            width=image.width,
            height=image.height,
            mode=image.mode,
            quality=_DEFAULT_QUALITY if quality < 0 else min(max(quality, 1), 100),
            subsampling=2 if subsampling < 0 else subsampling,
            progressive=bool(progressive),
            optimize=bool(optimize),
        )
        jpeg = _with_metadata(jpeg, dpi, _segment(0xE1, exif) + extra + _segment(0xFE, comment))
        return len(jpeg), 1, jpeg


def _segment(marker: int, content: bytes | str | None) -> bytes:
    data = content.encode() if isinstance(content, str) else content
    return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data if data else b""


def _with_metadata(jpeg: bytes, dpi: list[int], segments: bytes) -> bytes:
    """Replaces the JFIF segment with one that has this resolution, and adds these segments after it."""
    density = struct.pack(">BHH", 1, *dpi) if all(dpi) else struct.pack(">BHH", 0, 1, 1)
    jfif = _segment(0xE0, b"JFIF\0\1\1" + density + b"\0\0")
    _, length = struct.unpack_from(">HH", jpeg, _START_OF_IMAGE)
    return jpeg[:_START_OF_IMAGE] + jfif + segments + jpeg[_START_OF_IMAGE + 2 + length :]


def _no_draft(*_: Any) -> None:
    """Pillow would otherwise expect the decoder to shrink the image for a thumbnail."""


def install() -> None:
    Image.register_decoder("jpeg", _Decoder)
    Image.register_encoder("jpeg", _Encoder)
    JpegImagePlugin.JpegImageFile.draft = _no_draft

"""Bytes to text, where nothing names their encoding."""


def text_of(data: bytes) -> str:
    """UTF-8, Windows-1252, or UTF-16 with its mark, which raises `UnicodeError` if it is broken."""
    from ftfy import guess_bytes  # slow to import, and most runs meet only ASCII

    return guess_bytes(data)[0].removeprefix("\ufeff")

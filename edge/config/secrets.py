"""Keeping camera passwords out of everything that is shown or stored."""

import re

# Greedy, since a password may hold an unescaped @ or /.
_USER_AND_PASSWORD = re.compile(r"(?<=://)\S*@")
_QUERY = re.compile(r"(://[^\s?]*\?)\S+")
# Some cameras take the password as a part of the path.
_IN_PATH = re.compile(r"(?i)((?:password|passwd|pass|pwd|token|key)=)[^\s&/]*")


def without_secrets(text: str) -> str:
    text = _USER_AND_PASSWORD.sub("***@", text)
    return _IN_PATH.sub(r"\1***", _QUERY.sub(r"\1***", text))


def public_address(address: str) -> str:
    """For an address on its own, in which even a space may belong to the password."""
    return without_secrets(address.replace(" ", "%20")) if "://" in address else address

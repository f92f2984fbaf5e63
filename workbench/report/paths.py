"""A report is sent on, and its reader need not know its author's folders."""

import re
from os.path import isdir

_FOLDERS = re.compile(r"""(?<![^\s"'`(=:,])/(?:[^\s/"'`][^\n/"'`]*/)+""")
_ONE_PATH = re.compile(r"(?:/[^\n:`]*)?/([^\n/:`]+\.[A-Za-z]\w*(?::\w*)?)")
_FILE = re.compile(r"[^\s/]+\.[A-Za-z]")
_ROOTS = ("home", "Users", "Volumes")  # of other machines too


def without_folders(text: str) -> str:
    """The text, with the files in it called by their names alone. `a /b/ c` is no path, and stays."""
    if alone := _ONE_PATH.fullmatch(text):
        return alone[1]
    return _FOLDERS.sub(_remainder, text) if "/" in text else text


def _remainder(match: re.Match[str]) -> str:
    parts = match[0].split("/")[1:-1]
    leads_to_file = " " not in match[0] and _FILE.match(match.string, match.end())
    if not (leads_to_file or parts[0] in _ROOTS or isdir(f"/{parts[0]}")):
        return "/" + without_folders(match[0][1:])
    # A space may be in a folder's name, or end the path.
    for number, part in enumerate(parts):
        if " " in part and not isdir("/".join(["", *parts[: number + 1]])):
            return without_folders("/".join([*parts[number:], ""]))
    return ""

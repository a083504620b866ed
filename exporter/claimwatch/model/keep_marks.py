"""Labels and annotations whose own words ask to keep an object. Every team and tool spells that anew."""

import re
from functools import lru_cache

from claimwatch.model.resources import OUR_PREFIX

DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LIFETIME = re.compile(r"(\d{1,9})([smhdw])")  # as kube-janitor and Kyverno read it
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_A_TIME = re.compile(r"(?!0$)\d[\w .:/+-]{0,34}")
_BETWEEN_WORDS = re.compile(r"[^A-Za-z]+|(?<=[a-z])(?=[A-Z])")
_GOING = r"(delet|prun|clean|remov|reclaim|expir|purg|destr|retire|gc\b|ttl\b)"
_SAYS_KEEP = re.compile(
    r"\b(keep(?! alive)|retain(ed)?|retention|preserved?|protect(ed)?|hold|precious|permanent)\b"
    rf"|\b(do ?not|don ?t|no|never|skip|prevent|disable) ?{_GOING}|{_GOING}\w* (protection|lock)"
)
_SAYS_GO = re.compile(rf"\b({_GOING}|lifecycle|resource policy)")
_NO = frozenset({"false", "no", "off", "disabled"})
_STAYS = _NO | {"never", "skip", "ignore", "keep", "retain", "orphan", "abandon", "detach", "forever"}
_STAYS |= {"permanent", "persistent", "preserve", "protect", "protected"}
_STAYS |= {"infinite", "indefinite", "unlimited", "-1"}
# Narrower than for a key, since any name or sentence may have a word such as keep or hold.
_FORBIDS = re.compile(
    r"(?<![a-z])((do.?not|don.?t|never|no).?(delete|remove|prune|purge|destroy)"
    r"|keep.?(me|forever)|legal.?hold)(?![a-z])"
)
_LONGEST_NOTE = 500
# Those that claimwatch writes itself, and those that count Tekton's runs or rank pods.
_NEVER_MARKS = re.compile(
    rf"{OUR_PREFIX}((inherited-)?keep(-by|-reason)?|reclaim|removed)$|[^/]*tekton\.dev/|controller\.kubernetes\.io/"
)


@lru_cache(maxsize=4096)
def _sense(key: str) -> bool | None:
    """Says whether the key speaks of keeping, or of deleting. None if it does neither."""
    if _NEVER_MARKS.match(key):
        return None
    words = _BETWEEN_WORDS.sub(" ", key.rpartition("/")[2]).lower()
    return True if _SAYS_KEEP.search(words) else False if _SAYS_GO.search(words) else None


def lifetime_in(key: str, value: str) -> float | None:
    """Returns the seconds for which a time to live lets the object stay, from its creation."""
    found = _LIFETIME.fullmatch(value.strip()) if key.lower().endswith("ttl") and not _sense(key) else None
    return int(found[1]) * _UNITS[found[2]] if found else None


def forbids_deleting(text: str) -> bool:
    """Reads a name or a note. JSON is neither, and may have such words as the key of a `false`."""
    return len(text) <= _LONGEST_NOTE and text[:1] != "{" and bool(_FORBIDS.search(text.lower()))


def says_when_it_goes(key: str, value: str) -> bool:
    return _sense(key) is False and bool(_A_TIME.fullmatch(value.strip()))


def asks_to_keep(key: str, value: str) -> bool:
    if forbids_deleting(value) and not (key.startswith(OUR_PREFIX) or _NEVER_MARKS.match(key)):
        return True
    if (keeping := _sense(key)) is None:
        return False
    word = value.strip().lower()
    if keeping:
        return word not in _NO and word not in ("none", "0")
    return _says_how_long(word)  # whoever says when it is to go expects it until then


def _says_how_long(word: str) -> bool:
    return word in _STAYS or bool(_A_TIME.fullmatch(word))


def without_free_text(value: str) -> str:
    """Returns all that matters of such a mark's value, since an annotation may hold anything."""
    if forbids_deleting(value):
        return "do not delete"
    return value.strip() if _says_how_long(value.strip().lower()) else "true"

"""Labels and annotations whose own words ask to keep an object. Every team and tool spells that anew."""

import re
from functools import lru_cache

from claimwatch.model.resources import OUR_PREFIX

DATE = re.compile(r"\d{4}-\d\d-\d\d")
_BETWEEN_WORDS = re.compile(r"[^A-Za-z]+|(?<=[a-z])(?=[A-Z])")
_GOING = r"(delet|prun|clean|remov|reclaim|expir|purg|destr|retire|gc\b|ttl\b)"
_SAYS_KEEP = re.compile(
    r"\b(keep(?! alive)|retain|retention|preserve|protect(ed)?|hold|precious|permanent)\b"
    rf"|\b(do ?not|don ?t|no|never|skip|prevent|disable) ?{_GOING}|{_GOING}\w* (protection|lock)"
)
_SAYS_GO = re.compile(rf"\b({_GOING}|lifecycle|resource policy)")
_NO = frozenset({"false", "no", "off", "disabled"})
_STAYS = _NO | {"never", "skip", "ignore", "keep", "retain", "orphan", "abandon", "detach", "forever"}
# Those that claimwatch writes itself, and Tekton's, which count runs.
_NEVER_MARKS = re.compile(
    rf"{OUR_PREFIX}((inherited-)?keep(-by|-reason)?|reclaim|removed)$|[^/]*tekton\.dev/"
)


@lru_cache(maxsize=4096)
def _sense(key: str) -> bool | None:
    """Says whether the key speaks of keeping, or of deleting. None if it does neither."""
    if _NEVER_MARKS.match(key):
        return None
    words = _BETWEEN_WORDS.sub(" ", key.rpartition("/")[2]).lower()
    return True if _SAYS_KEEP.search(words) else False if _SAYS_GO.search(words) else None


def asks_to_keep(key: str, value: str) -> bool:
    if (keeping := _sense(key)) is None:
        return False
    word = value.strip().lower()
    return word not in _NO and word not in ("none", "0") if keeping else word in _STAYS


def without_free_text(value: str) -> str:
    """Returns all that matters of such a mark's value, since an annotation may hold anything."""
    word = value.strip()
    is_date = DATE.match(word) and len(word) <= len("2027-03-01T00:00:00+00:00")
    return word if is_date or word.lower() in _STAYS else "true"

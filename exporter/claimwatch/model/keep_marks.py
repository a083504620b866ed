"""Labels and annotations whose own words ask to keep an object. Every team and tool spells that anew."""

import re
from functools import lru_cache

from claimwatch.model.resources import OUR_PREFIX

ARGO_OPTIONS = "argocd.argoproj.io/sync-options"
_ARGO_HOLDS = ("delete=false", "prune=false", "delete=confirm", "prune=confirm")
DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LIFETIME = re.compile(r"(\d{1,9})([smhdw])")  # as kube-janitor and Kyverno read it
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_A_TIME = re.compile(r"(?!0$)\d[\w .:/+-]{0,34}")
_MAY_BE_A_TIME = re.compile(r"^(?!0$)\d{1,9}|\b20\d\d\b")  # with a note, or with a month in words
_BETWEEN_WORDS = re.compile(r"[^A-Za-z]+|(?<=[a-z])(?=[A-Z])")
_GOING = r"(delet|prun|clean|remov|reclaim|expir|purg|destr|retire|gc\b|ttl\b)"
_SAYS_KEEP = re.compile(
    r"\b(keep(?! alive)|retain(ed)?|retention|preserved?|protect(ed)?|hold|precious|permanent)"
    r"(until|till|for)?\b"
    rf"|\b(do ?not|don ?t|no|never|skip|prevent|disable|exempt( from)?) ?(auto ?)?{_GOING}"
    rf"|{_GOING}\w* ?(protect|lock|exempt)"
)
_SAYS_GO = re.compile(rf"\b(auto)?({_GOING}|lifecycle|resource policy)")
_STARTS = re.compile(r"\b(since|from|start(ed)?|placed|created|added|set|requested)\b")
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
    if key == ARGO_OPTIONS:
        return False
    words = _BETWEEN_WORDS.sub(" ", key.rpartition("/")[2]).lower()
    if _SAYS_KEEP.search(words) or _FORBIDS.search(words):
        return True
    return False if _SAYS_GO.search(words) else None


def says_since_when(key: str) -> bool:
    """Says whether a date in such a mark is the start of its hold, and not the end."""
    return bool(_sense(key) and _STARTS.search(_BETWEEN_WORDS.sub(" ", key.rpartition("/")[2]).lower()))


def lifetime_in(key: str, value: str) -> float | None:
    """Returns the seconds for which a time to live lets the object stay, from its creation."""
    found = _LIFETIME.fullmatch(value.strip()) if key.lower().endswith("ttl") and not _sense(key) else None
    return int(found[1]) * _UNITS[found[2]] if found else None


def _is_a_note(text: str) -> bool:
    """JSON is none, and may have any words as the key of a `false`."""
    return len(text) <= _LONGEST_NOTE and text[:1] != "{"


def forbids_deleting(text: str) -> bool:
    """Reads a name or a note."""
    return _is_a_note(text) and bool(_FORBIDS.search(" ".join(text.lower().split())))


def speaks_of_deleting(key: str) -> bool:
    return _sense(key) is False


def says_when_it_goes(key: str, value: str) -> bool:
    """Also finds a retention that ends, after which the same tool may delete it."""
    return _sense(key) is not None and not says_since_when(key) and bool(_time_in(value.strip()))


def argo_hold_in(options: str) -> str:
    """Returns the first of Argo CD's sync options that forbids deleting, or ''."""
    return next((each for each in map(str.strip, options.split(",")) if each.lower() in _ARGO_HOLDS), "")


def asks_to_keep(key: str, value: str) -> bool:
    if key == ARGO_OPTIONS:
        return bool(argo_hold_in(value))
    if forbids_deleting(value) and not (key.startswith(OUR_PREFIX) or _NEVER_MARKS.match(key)):
        return True
    if (keeping := _sense(key)) is None:
        return False
    word = value.strip().lower()
    if keeping:
        return word not in _NO and word not in ("none", "0")
    return word in _STAYS or bool(_time_in(word))  # whoever says when it is to go expects it until then


def _time_in(value: str) -> str:
    """Returns a plain time as it is, and of any other only a number. Returns '' if there is none."""
    if _A_TIME.fullmatch(value):
        return value
    found = _MAY_BE_A_TIME.search(value) if _is_a_note(value) else None
    return f"{found[0]}..." if found else ""


def without_free_text(value: str) -> str:
    """Returns all that matters of such a mark's value, since an annotation may hold anything."""
    if forbids_deleting(value):
        return "do not delete"
    value = value.strip()
    return value if value.lower() in _STAYS else argo_hold_in(value) or _time_in(value) or "true"

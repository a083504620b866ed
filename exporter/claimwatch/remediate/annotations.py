"""The labels and annotations that remediation reads and writes. They are stored, so they cannot change."""

import hashlib
import re
from collections.abc import Mapping

from claimwatch.model.holds import QUARANTINED
from claimwatch.model.snapshots import RECORD_LABEL as RECORD_LABEL

# On the state namespace.
PAUSE = "claimwatch.io/pause"
ACKNOWLEDGE_PREFIX = "acknowledge.claimwatch.io/"

# On claims and workspaces, beside the notice that reports read.
FIRST_SEEN = "claimwatch.io/first-seen"
TOUCHED = "claimwatch.io/touched"

# On volumes and snapshots' contents, beside those that diagnosis reads.
LEAVING = "claimwatch.io/leaving"  # the mark, between the two writes that end a quarantine
DOUBT_NOTED = "claimwatch.io/doubt-noted"
FORMER_OWNERS = "claimwatch.io/former-owners"  # their UIDs, on what a restore has brought back
INHERITED_EDITION = "claimwatch.io/inherited-edition"  # counts the changes to the next
INHERITED_FROM = "claimwatch.io/inherited-from"  # each hold that it has a copy of, as UID=end
# A quarantine from before the guard has this in place of its provisioner's name, and that in the other.
ORIGINAL_PROVISIONER = "claimwatch.io/original-provisioner"
NO_PROVISIONER = "claimwatch.io/quarantine"

# On the Job that copies files back: the UID of the claim that it copies to.
COPY_TARGET = "claimwatch.io/copy-target"

# The ConfigMap that lists a namespace's removals. On it, before a record's id: a request, and its answer.
RECEIPTS = "claimwatch-removed"
REQUEST_PREFIX = "restore.claimwatch.io/"
ANSWER_PREFIX = "answer.claimwatch.io/"

# The Lease, and the ConfigMap that holds the budget and the halts.
STATE_OBJECT = "claimwatch-remediator"

_RECORD_ID = re.compile(r"claimwatch-[0-9a-f-]{36}-(?:([0-9a-f]{8})-)?\d+")


def is_record_id(name: str) -> bool:
    return _RECORD_ID.fullmatch(name) is not None


def tag_in(record_id: str) -> str | None:
    """Returns the tag of the install that made a record. An id of version 1 has none."""
    match = _RECORD_ID.fullmatch(record_id)
    return match[1] if match else None


def mark_in(annotations: Mapping[str, str]) -> str | None:
    """Returns the id of the record that keeps a volume, also if its quarantine has only half ended."""
    return annotations.get(QUARANTINED, annotations.get(LEAVING))


def install_tag(state_namespace: str) -> str:
    """Returns a short tag that tells installs apart, in names with no room for a namespace's."""
    return hashlib.sha256(state_namespace.encode()).hexdigest()[:8]

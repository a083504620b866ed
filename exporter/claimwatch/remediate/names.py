"""The labels and annotations that remediation reads and writes. They are stored, so they cannot change."""

import re

# On the state namespace.
PAUSE = "claimwatch.io/pause"
ACKNOWLEDGE_PREFIX = "acknowledge.claimwatch.io/"

# On claims and workspaces.
NOTICE = "claimwatch.io/notice"
FIRST_SEEN = "claimwatch.io/first-seen"
TOUCHED = "claimwatch.io/touched"
RESTORED_FROM = "claimwatch.io/restored-from"

# On volumes, beside the quarantine mark that diagnosis reads.
ORIGINAL_POLICY = "claimwatch.io/original-policy"

# On records and on what is made for them. The value is the UID of the object acted on.
RECORD_LABEL = "claimwatch.io/record"

# On the Job that copies files back: the UID of the claim that it copies to.
COPY_TARGET = "claimwatch.io/copy-target"

# The Lease, and the ConfigMap that holds the budget and the halts.
STATE_OBJECT = "claimwatch-remediator"


_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_OBJECT_NAME = re.compile(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*")


def is_object_name(text: str) -> bool:
    return len(text) <= 253 and _OBJECT_NAME.fullmatch(text) is not None

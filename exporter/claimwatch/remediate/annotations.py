"""The labels and annotations that remediation reads and writes. They are stored, so they cannot change."""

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

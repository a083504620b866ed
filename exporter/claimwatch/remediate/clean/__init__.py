"""`claimwatch clean`: the remediator's work, done once and from a plan that a person has seen."""

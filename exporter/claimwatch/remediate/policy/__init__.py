"""What a policy allows. No I/O."""

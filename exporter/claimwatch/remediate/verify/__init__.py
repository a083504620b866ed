"""The fresh look before anything is done, and the notices that come first."""

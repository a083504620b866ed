# For one GiB for one month.
currency: USD
default: 0.10
classes:
  files: 0.30
snapshots: 0.05

"""Getting objects in: credentials, list and watch, files, and the store that they fill."""

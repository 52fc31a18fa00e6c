"""The flow file: read, check, write."""

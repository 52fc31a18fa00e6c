"""Starting, deciding, resuming, cancelling and watching runs; and the public Flow and Run."""

"""What each page knows and can do. A state holds nothing that matters: a restart loses only undo."""

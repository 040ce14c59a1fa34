"""A project folder: its study files, its DVC stages and its upkeep."""

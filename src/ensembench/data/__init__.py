"""From a source to an audited table of numbers."""

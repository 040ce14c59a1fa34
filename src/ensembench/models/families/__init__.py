"""What differs between libraries when fitting: one module each, exposing a `FAMILY`."""

"""From a file to named columns of cells."""

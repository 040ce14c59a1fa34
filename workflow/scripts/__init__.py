"""One step for each rule. It reads its inputs, calls the package, and returns what is to be stored."""

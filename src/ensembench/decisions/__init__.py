"""From a model's raw predictions to the ones that are used: calibration, thresholds and intervals."""

"""The typed steps, and the plan of the jobs that a study calls for."""

"""From a study to its results: the steps, their keys and jobs, and the processes that run them."""

"""What a model is given in place of the columns of a table, learnt anew in each fit."""

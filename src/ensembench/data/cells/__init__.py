"""What a column's cells mean: numbers, dates or labels, however they are spelt."""

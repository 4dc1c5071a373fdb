"""From cells to readings: what each column is taken for, and converting rows by that plan."""

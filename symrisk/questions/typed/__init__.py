"""The statistical words of typed formulas: statistics of the data, families and losses."""

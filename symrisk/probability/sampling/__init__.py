"""The theorems that write a statistic in independent variables of known law."""

"""What estimators do as the sample grows."""

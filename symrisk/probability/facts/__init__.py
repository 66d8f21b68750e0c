"""What is known of each built-in family beyond its definition."""

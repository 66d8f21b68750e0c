"""Problem files and documents."""

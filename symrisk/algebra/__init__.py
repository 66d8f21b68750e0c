"""Mathematics without statistics: signs, integrals, sums, suprema and textbook forms."""

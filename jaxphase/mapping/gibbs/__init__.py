"""Maps from tie-lines, fractions, formulas and borders: every phase gets a Gibbs energy."""

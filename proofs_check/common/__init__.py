"""What the claims share: pools, evidence, the generalisation bounds, and the command."""

"""What a change is set against: the theorems' bounds, the bound from one solve, and the verdicts."""
